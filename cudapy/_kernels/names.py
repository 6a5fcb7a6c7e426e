"""What the host sees of the names that have a value only inside a kernel."""

from __future__ import annotations

from typing import Any, NoReturn


class KernelOnly:
    """Can be imported and renamed like any object. The compiler knows it by its dotted name."""

    def __init__(self, name: str, doc: str = "", members: dict[str, str] | None = None) -> None:
        self._name = name
        self.__doc__ = doc
        for member, member_doc in (members or {}).items():
            setattr(self, member, KernelOnly(f"{name}.{member}", member_doc))

    def __repr__(self) -> str:
        return f"<{self._name}, for use in kernels>"

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(f"`{self._name}` works only inside a kernel: launch the function instead of calling it")

    __call__ = __index__ = __float__ = __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = _refuse


def kernel_only(name: str, doc: str, members: dict[str, str] | None = None) -> Any:
    """Typed as Any, since type checkers read kernels too."""
    return KernelOnly(name, doc, members)


def per_axis(name: str, doc: str) -> Any:
    return kernel_only(name, doc, {axis: f"Along {axis}." for axis in "xyz"})


idx = kernel_only("cudapy.idx", "This thread's index along x in the whole launch.")
idy = kernel_only("cudapy.idy", "This thread's index along y in the whole launch.")
idz = kernel_only("cudapy.idz", "This thread's index along z in the whole launch.")
threadIdx = per_axis("cudapy.threadIdx", "This thread's index in its block.")
blockIdx = per_axis("cudapy.blockIdx", "The index of this thread's block.")
blockDim = per_axis("cudapy.blockDim", "The numbers of threads in a block.")
gridDim = per_axis("cudapy.gridDim", "The numbers of blocks in the launch.")
warpSize = kernel_only("cudapy.warpSize", "The number of threads in a warp.")
