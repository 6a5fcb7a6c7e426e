"""The kernels of `pycuda.scan`.

Importing a module binds its name in the package, which would hide the function `cp.scan`. So that function takes the
module's place, with the kernels as its attributes.
"""

import sys
from typing import Any

from . import _public
from ._programs import functional
from ._pycuda.snippets import ExclusiveScanKernel, InclusiveScanKernel

__all__ = ["ExclusiveScanKernel", "InclusiveScanKernel"]

_public.publish(globals())
_function: Any = functional.scan
vars(_function).update({name: globals()[name] for name in (*__all__, "__all__", "__spec__")})
sys.modules[__name__] = _function
