"""The operators and reductions of `CudaArray`, and the functions that compute arrays. `ops` does the work."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable
from operator import index
from typing import Any, TypeAlias, cast

import numpy as np

from .. import _core
from .._arrays import members, views
from .._arrays.conversion import device_named
from .._arrays.methods import attribute, method
from .._core import CudaArray
from .._runtime import devices
from .._runtime.changes import before_change

Axes: TypeAlias = int | tuple[int, ...] | None
Binary: TypeAlias = Callable[[Any, Any], CudaArray]
Unary: TypeAlias = Callable[[Any], CudaArray]


class _Modules:
    """Those of a folder, each imported at its first use."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __getattr__(self, name: str) -> Any:
        module = vars(self)[name] = importlib.import_module(f"{__package__}.{self._folder}.{name}")
        return module


_ops, _routines = _Modules("ops"), _Modules("routines")


def _as_method(module: str, name: str) -> Callable[..., Any]:
    """The function of that name, with the array as its first argument."""

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(getattr(_routines, module), name)(self, *args, **kwargs)

    call.__name__ = name.rstrip("_")
    call.__qualname__, call.__doc__ = f"CudaArray.{call.__name__}", f"As `cp.{call.__name__}`."
    return call


def _part(name: str) -> property:
    def store(self: Any, value: Any) -> None:
        getattr(self, name)[...] = value

    return property(_as_method("elementwise", name), store)


def _forward(ufunc: np.ufunc) -> Binary:
    def operator(self: Any, other: Any) -> Any:
        run = _ops.eager.PLANS.get((ufunc, self._layout, other._layout if type(other) is CudaArray else type(other)))
        return run(self, other) if run else _ops.functions.operator(ufunc, self, other)

    return operator


def _binary(ufunc: np.ufunc) -> tuple[Binary, Binary, Binary]:
    """The forward, reflected and in-place forms. For a scalar, Python falls back from the last to the first."""

    def reflected(self: Any, other: Any) -> Any:
        run = _ops.eager.PLANS.get((ufunc, type(other), self._layout))
        return run(other, self) if run else _ops.functions.operator(ufunc, other, self)

    def in_place(self: Any, other: Any) -> Any:
        return NotImplemented if self._is_scalar else _ops.eager.operate(ufunc, self, other, out=self)

    return _forward(ufunc), reflected, in_place


def _unary(ufunc: np.ufunc) -> Unary:
    def operator(self: Any) -> Any:
        run = _ops.eager.PLANS.get((ufunc, self._layout))
        return run(self) if run else _ops.eager.operate(ufunc, self)

    return operator


class Operators:
    """What `CudaArray` shares with the values that stand for arrays inside a fused function."""

    _is_scalar: bool

    __add__, __radd__, __iadd__ = _binary(np.add)
    __sub__, __rsub__, __isub__ = _binary(np.subtract)
    __mul__, __rmul__, __imul__ = _binary(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _binary(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(np.floor_divide)
    __mod__, __rmod__, __imod__ = _binary(np.remainder)
    __and__, __rand__, __iand__ = _binary(np.bitwise_and)
    __or__, __ror__, __ior__ = _binary(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _binary(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _binary(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _binary(np.right_shift)
    __divmod__, __rdivmod__ = _binary(np.divmod)[:2]
    __rpow__ = _binary(np.power)[1]
    __eq__, __ne__ = _forward(np.equal), _forward(np.not_equal)  # type: ignore[assignment]
    __lt__, __le__ = _forward(np.less), _forward(np.less_equal)
    __gt__, __ge__ = _forward(np.greater), _forward(np.greater_equal)
    __neg__, __pos__, __abs__, __invert__ = map(_unary, (np.negative, np.positive, np.absolute, np.invert))

    def __pow__(self, other: Any) -> CudaArray:
        return _call("power", self, other)

    def __ipow__(self, other: Any) -> CudaArray:
        return _call("power", self, other, None if self._is_scalar else self)

    def __matmul__(self, other: Any) -> CudaArray:
        return _call("matmul", self, other)

    def __rmatmul__(self, other: Any) -> CudaArray:
        return _call("matmul", other, self)

    def __imatmul__(self, other: Any) -> CudaArray:
        return _call("matmul", self, other, self)

    def __contains__(self, value: Any) -> bool:
        return bool(_call("operator", np.equal, self, value).any())

    def __index__(self: Any) -> int:
        if self.ndim or "int" not in getattr(self._element, "name", ""):
            raise TypeError("only an integer array with no dimensions serves as an integer")
        return int(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _routines.universal.numpy_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _routines.dispatch.numpy_function(function, args, kwargs)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        """The module `cudapy`, as a namespace of the Python array API standard."""
        return _routines.standard.namespace(api_version)

    real, imag = _part("real"), _part("imag")
    mT = property(_as_method("shapes", "matrix_transpose"))
    round = _as_method("elementwise", "round_")
    std, var, cumprod = (_as_method("summaries", name) for name in ("std", "var", "cumprod"))
    argsort, searchsorted = (_as_method("ordering", name) for name in ("argsort", "searchsorted"))
    nonzero, take = (_as_method("picking", name) for name in ("nonzero", "take"))
    swapaxes, diagonal = (_as_method("shapes", name) for name in ("swapaxes", "diagonal"))
    dot, trace = (_as_method("contractions", name) for name in ("dot", "trace"))
    repeat = _as_method("joining", "repeat")

    def flatten(self, order: str = "C") -> CudaArray:
        """A copy in one dimension."""
        result: CudaArray = _routines.shapes.flatten(self, order)
        return result

    def conjugate(self) -> CudaArray:
        """The complex conjugates, in a new array."""
        result: CudaArray = _routines.elementwise.conjugated(self)
        return result

    conj = conjugate

    def sum(self, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> CudaArray:
        """The sum along some axes, or all. Integers add up in 64 bits; a float sum repeats to the bit."""
        return _call("reduce", "sum", self, axis, dtype, out, keepdims)

    def prod(self, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> CudaArray:
        """The product along some axes, or all. Integers multiply in 64 bits."""
        return _call("reduce", "prod", self, axis, dtype, out, keepdims)

    def mean(self, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> CudaArray:
        """The mean along some axes, or all. That of integers is a float64."""
        return _call("reduce", "mean", self, axis, dtype, out, keepdims)

    def min(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> CudaArray:
        """The least element along some axes, or all; NaN if there is one."""
        return _call("reduce", "min", self, axis, None, out, keepdims)

    def max(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> CudaArray:
        """The greatest element along some axes, or all; NaN if there is one."""
        return _call("reduce", "max", self, axis, None, out, keepdims)

    def argmin(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> CudaArray:
        """The index of the first NaN, else of the first least element, along an axis or in the flattened array."""
        return _call("reduce", "argmin", self, axis, None, out, keepdims)

    def argmax(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> CudaArray:
        """The index of the first NaN, else of the first greatest element, along an axis or in the flattened array."""
        return _call("reduce", "argmax", self, axis, None, out, keepdims)

    def any(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> CudaArray:
        """Whether some element is nonzero, along some axes or all."""
        return _call("reduce", "any", self, axis, None, out, keepdims)

    def all(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> CudaArray:
        """Whether every element is nonzero, along some axes or all."""
        return _call("reduce", "all", self, axis, None, out, keepdims)

    def cumsum(self, axis: int | None = None, dtype: Any = None, out: Any = None) -> CudaArray:
        """The running sums along an axis, or of the flattened array."""
        return _call("accumulate", np.add, self, axis, dtype, out)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> CudaArray:
        """The elements, limited to an interval. Each bound is a number, an array or None."""
        return _call("clip", self, min, max, out)

    def astype(self, dtype: Any, order: str = "K", casting: str = "unsafe", *, copy: bool = True) -> CudaArray:
        """The elements converted to another type. With `copy=False`, the array itself if it has that type."""
        return _call("astype", self, dtype, casting, copy, order)


def _call(name: str, *arguments: Any) -> CudaArray:
    result: CudaArray = getattr(_ops.functions, name)(*arguments)
    return result


for _name, _member in vars(Operators).items():
    if callable(_member) or isinstance(_member, property):
        setattr(CudaArray, _name, _member)


def _add_missing(name: str) -> None:
    @attribute(name)
    def missing(self: CudaArray) -> None:
        raise AttributeError(f"a CudaArray does not have NumPy's `{name}`; use that of `cp.asnumpy(a)`, a host copy")


for _name in "argpartition byteswap choose compress dump dumps flat partition put resize tobytes tofile".split():
    _add_missing(_name)


@method("fill")
def _fill(self: CudaArray, value: Any, stream: Any = None) -> CudaArray:
    """Sets every element to one value. As in PyCUDA, it gives the array."""
    with stream or contextlib.nullcontext():
        _routines.making.fill(self, value)
    return self


@method("sort")
def _sort(self: CudaArray, axis: int = -1, kind: str | None = None, **options: Any) -> None:
    """Sorts the array in place along an axis, as `cp.sort` would."""
    self[...] = _routines.ordering.sort(self, index(axis), kind, **options)


@method("setitem", "__setitem__")
def _set_item(self: CudaArray, key: Any, value: Any, stream: Any = None) -> None:
    """`array[key] = value`, on a stream."""
    if type(value) is not CudaArray and isinstance(value, Operators):
        cast(Any, value)._store_in(self, key)  # It stands for an array in a fused function.
        return
    before_change(self)
    target = _plain_target(self, key)
    if target is None:
        with stream or contextlib.nullcontext():
            _ops.indexing.set_items(self, key, value)
    else:
        members.assign_any(target, value, stream)


def _plain_target(array: CudaArray, key: Any) -> CudaArray | None:
    """None if the index has arrays. One with no dimensions counts, since its `__index__` would wait."""
    if isinstance(key, str):
        return views.field(array, key)
    if type(key) is CudaArray or (isinstance(key, tuple) and CudaArray in map(type, key)):
        return None
    try:
        return _core.select(array, key)
    except TypeError:
        if not _ops.indexing.has_arrays(key):
            raise
        return None


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: str | None = None) -> CudaArray:
    """The numbers from `start` up to but without `stop`, `step` apart. With one argument, they start at 0."""
    bounds = (0, start) if stop is None else (start, stop)
    return _made_on(device, _ops.ranges.arange, *bounds, 1 if step is None else step, dtype)


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, dtype: Any = None, device: str | None = None
) -> CudaArray:
    """`num` evenly spaced numbers from `start` to `stop`, which is the last of them if `endpoint` is true."""
    return _made_on(device, _ops.ranges.linspace, start, stop, num, endpoint, dtype)


def _made_on(device: str | None, make: Callable[..., CudaArray], *arguments: Any) -> CudaArray:
    if (name := device_named(device)) is None:
        return make(*arguments)
    with devices.device(name):
        return make(*arguments)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """The elements of `x` where the condition holds, and of `y` elsewhere. Without them, the indices where it holds."""
    return _ops.functions.where(condition, x, y)
