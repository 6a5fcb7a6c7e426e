"""Cooperative groups: `cuda.cg.this_grid().sync()` waits for all the threads of a launch."""

from typing import Any

from .._kernels import intrinsics as cuda
from .._kernels.names import kernel_only
from . import _missing

__all__ = ["GridGroup", "this_grid"]

_arrivals = kernel_only("cudapy._grid_counter", "An int64 in an array, 0 at the start. All blocks then run at once.")


class GridGroup:
    """All the threads of a launch."""

    def sync(self) -> None:
        """Waits until each has come here, and sees its stores. No thread may have returned."""
        cuda.syncthreads()
        if cuda.threadIdx.x + cuda.threadIdx.y + cuda.threadIdx.z == 0:
            blocks = cuda.gridDim.x * cuda.gridDim.y * cuda.gridDim.z
            cuda.threadfence()
            goal = (cuda.atomic.add(_arrivals(), 0, 1) // blocks + 1) * blocks
            while cuda.atomic.add(_arrivals(), 0, 0) < goal:
                pass
            cuda.threadfence()
        cuda.syncthreads()


_GRID = GridGroup()


def this_grid() -> Any:
    """In a kernel: the group of all its threads."""
    return _GRID


__getattr__ = _missing.getattr_of("cuda.cg")
