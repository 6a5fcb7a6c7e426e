"""`Kernel.in_python`: runs a kernel's own function in the interpreter, one thread at a time."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

from .._core import Kernel
from .._kernels.compiling import dim3
from .copies import HostCopies
from .intrinsics import Intrinsics
from .reach import Reach
from .threads import Block, Launch
from .translation import Translation


def interpreter_of(
    kernel: Kernel, threads: tuple[int, int, int], block: tuple[int, int, int], shared_bytes: int
) -> Callable[..., None]:
    definition = kernel._definition
    if definition is None:
        raise TypeError("`in_python` needs a kernel that was made from one Python function, not from text or a list")

    def run(*args: Any, **kwargs: Any) -> None:
        blocks = dim3(*(-(-count // side) for count, side in zip(threads, block, strict=True)))
        rounded = [count * side for count, side in zip(blocks, block, strict=True)]
        reach = Reach([definition, *args, *kwargs.values()])
        launch = Launch(dim3(*(rounded if reach.needs_whole_blocks() else threads)), dim3(*block), blocks)
        intrinsics = Intrinsics(launch, shared_bytes)
        with HostCopies(reach.values) as copies, Translation(launch, intrinsics, copies, reach) as translate:
            keywords = {name: translate(value) for name, value in kwargs.items()}
            call = functools.partial(translate(definition), *map(translate, args), **keywords)
            for z, y, x in itertools.product(*map(range, reversed(blocks))):
                Block(launch, dim3(x, y, z), call).run()

    return run
