"""What the native `Kernel` leaves to Python."""

from __future__ import annotations

import os
import re

from .._core import Kernel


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
