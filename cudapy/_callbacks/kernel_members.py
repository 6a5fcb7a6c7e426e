"""What the native `Kernel` leaves to Python."""

from __future__ import annotations

import os
import re
from typing import NoReturn

from .._core import Kernel

# What to use for the parts of Numba's dispatcher that a Kernel lacks.
_INSTEAD_OF = {
    "inspect_asm": "use `inspect(*args).ptx`",
    "inspect_llvm": "use `inspect(*args).cuda`",
    "inspect_sass": "use `inspect(*args).ptx`, or a profiler",
    "inspect_types": "use `inspect(*args).cuda`",
    "get_regs_per_thread": "see `inspect(*args).report`",
    "get_shared_mem_per_block": "see `inspect(*args).report`",
    "get_local_mem_per_thread": "see `inspect(*args).report`",
    "specialize": "launch the kernel itself, which finds its specialisation at next to no cost",
    "compile": "give the signature to the decorator",
    "signatures": "use `inspect(*args)` to see what a launch runs",
    "overloads": "use `inspect(*args)` to see what a launch runs",
}


def describe_kernel(kernel: Kernel) -> str:
    if kernel._definition is None:
        return f"<cudapy Kernel {kernel.__name__}>"
    code = kernel._definition.plain_function.__code__
    parameters = ", ".join(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    return f"<cudapy Kernel {kernel.__name__}({parameters}) at {code.co_filename}:{code.co_firstlineno}>"


def is_own_file(name: str) -> bool:
    """Whether a kernel in that file is one of this package's."""
    return name.startswith(os.path.dirname(os.path.dirname(__file__)) + os.sep)


def write_cuda_file(kernel_name: str, text: str) -> None:
    with open(re.sub(r"\W", "", kernel_name) + ".cu", "w", encoding="utf-8", errors="replace") as file:
        file.write(text)


def missing_attribute(owner: Kernel, name: str) -> NoReturn:
    fix = f"; {_INSTEAD_OF[name]}" if name in _INSTEAD_OF else ""
    raise AttributeError(f"a cudapy Kernel has no attribute {name!r}{fix}", name=name, obj=owner)
