"""Elementwise functions of device arrays, under the names of `pycuda.cumath`."""

import numpy as _np

from . import _public
from ._pycuda import missing as _missing
from ._pycuda.array_functions import fmod, frexp, ldexp, modf
from ._pycuda.array_functions import unary as _unary

__all__ = [
    "acos",
    "asin",
    "atan",
    "ceil",
    "cos",
    "cosh",
    "exp",
    "fabs",
    "floor",
    "fmod",
    "frexp",
    "ldexp",
    "log",
    "log10",
    "modf",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]

acos = _unary("acos", _np.arccos)
asin = _unary("asin", _np.arcsin)
atan = _unary("atan", _np.arctan)
ceil = _unary("ceil", _np.ceil)
cos = _unary("cos", _np.cos)
cosh = _unary("cosh", _np.cosh)
exp = _unary("exp", _np.exp)
fabs = _unary("fabs", _np.fabs)
floor = _unary("floor", _np.floor)
log = _unary("log", _np.log)
log10 = _unary("log10", _np.log10)
sin = _unary("sin", _np.sin)
sinh = _unary("sinh", _np.sinh)
sqrt = _unary("sqrt", _np.sqrt)
tan = _unary("tan", _np.tan)
tanh = _unary("tanh", _np.tanh)

_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
