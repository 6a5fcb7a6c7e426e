"""Turns generated source text, in the kernel language, into cached kernels."""

from __future__ import annotations

import functools

from .. import _core
from .._core import Kernel
from .._kernels import compiling

GENERATED_FILE = "<source text>"  # The `filename` of an error in generated text.
_IMPORTS = "import math\nimport numpy as np\nimport cudapy as cp\nfrom cudapy import cuda\n"


@functools.lru_cache(maxsize=4096)
def kernel_from(text: str, *, checked: bool = False, regroup: bool = False) -> Kernel:
    """The kernel of some functions' text: the first that returns nothing. It may use `math`, `np`, `cp` and `cuda`.

    A user's function or value is passed to it as an argument, and is never part of the text. With `regroup`, the
    sums of its loops may be added in any order, and each term still has NumPy's bits.
    """
    made = compiling.make_kernel(_IMPORTS + text, compiling.Options(checked=checked, regroup=regroup))
    made.__name__ = made.__qualname__ = _core.check_if_typed(made)
    return made
