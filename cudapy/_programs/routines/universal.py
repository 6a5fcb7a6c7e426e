"""Ufuncs and their methods, as `np.add` and as `cp.add`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _types
from ..._core import CudaArray
from ..._kernels.names import KernelOnly
from ..._types import ScalarType
from .. import routines
from ..ops import eager, functions, graph, indexing, ufuncs
from ..ops.eager import operate
from ..ops.functions import optional_type, store
from ..ops.graph import Node
from ..ops.ufuncs import number_type, refusal
from . import contractions, summaries
from .calls import converted, fusable, kind, numbers
from .dispatch import call

_REDUCING = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"}
_REDUCING |= {"logical_or": "any", "logical_and": "all"}
_ACCUMULATING = np.add, np.multiply, np.minimum, np.maximum
_PRODUCTS: dict[str, Callable[..., Any]] = {
    "matmul": functions.matmul,
    "vecdot": contractions.vecdot,
    "matvec": contractions.matvec,
    "vecmat": contractions.vecmat,
}
# A kernel makes each of these one atomic update.
_UPDATES = {"add": "{old} + {value}", "subtract": "{old} - {value}", "multiply": "{old} * {value}"}
_UPDATES |= {"bitwise_and": "{old} & {value}", "bitwise_or": "{old} | {value}", "bitwise_xor": "{old} ^ {value}"}
_UPDATES |= {name: f"np.{name}({{old}}, {{value}})" for name in ("minimum", "maximum", "fmin", "fmax")}


def _with_options(ufunc: np.ufunc, dtype: ScalarType | None, casting: str, into: Any, *nodes: Node) -> Any:
    result = ufuncs.apply(ufunc, *nodes, dtype=dtype, casting=casting)
    if into is None:
        return result
    ufuncs.check_cast(result.type, into, casting)
    return graph.convert(result, into)


def _apply(
    ufunc: np.ufunc, *inputs: Any, out: Any = None, where: Any = True, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    if where is not True and (out is None or ufunc.nout > 1):
        raise TypeError("`where=` leaves some elements of one `out` as they are; give that, or use `cp.where`")
    if ufunc.nout > 1 and out is not None:
        return tuple(map(store, _apply(ufunc, *inputs, dtype=dtype, casting=casting), out))
    if dtype is None and casting == "same_kind" and where is True:
        return operate(ufunc, *inputs, out=out)
    operation = _with_options, ufunc, optional_type(dtype), casting, None if out is None else number_type(out.dtype)
    if where is True:
        return operate(operation, *inputs, out=out)
    return operate(ufuncs.where, where, operate(operation, *inputs), out, out=out)


@fusable
def _reduce(
    ufunc: np.ufunc,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    name = _REDUCING[ufunc.__name__]
    if dtype is not None and name in ("min", "max"):
        a = converted(numbers(a), number_type(dtype))
    elif name in ("any", "all") and optional_type(dtype) not in (None, _types.bool_):
        raise TypeError(f"`np.{ufunc.__name__}.reduce` gives bools; drop `dtype=`, and convert them with `astype`")
    return summaries.summarise(name, a, axis, dtype, out, keepdims, initial, where)


@fusable
def _accumulate(ufunc: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    return functions.accumulate(ufunc, numbers(a), axis, dtype, out)


@fusable
def _outer(ufunc: np.ufunc, a: Any, b: Any, out: Any = None, dtype: Any = None) -> Any:
    a, b = numbers(a), numbers(b)
    return _apply(ufunc, a.reshape(a.shape + (1,) * b.ndim), b, dtype=dtype)


@fusable
def _at(ufunc: np.ufunc, a: Any, indices: Any, b: Any) -> None:
    if isinstance(a, eager.Deferred):
        traced: Any = a
        traced._trace.prepare_change(traced._computed())
    elif not isinstance(a, CudaArray):
        raise TypeError(f"`at` changes a CudaArray, not a `{type(a).__name__}`; make one with `cp.asarray`")
    items = indices if isinstance(indices, tuple) else (indices,)
    eager.at_once(functools.partial(_update, ufunc), a, b, *items)


def _update(ufunc: np.ufunc, array: CudaArray, value: Any, *key: Any) -> None:
    element = number_type(numbers(array)._element)
    value = value if isinstance(value, eager.NUMBERS) else numbers(value)
    result = ufuncs.apply(ufunc, graph.argument(0, element), graph.leaf(1, value)).type
    ufuncs.check_cast(result, element, "same_kind")
    update = _UPDATES[ufunc.__name__]
    if update.startswith("np.") and kind(array) == "c":
        raise refusal(f"`np.{ufunc.__name__}.at` on complex numbers")
    # A comparison needs the whole value. So does a product of floats, or a sum of short ones, which may lie within the
    # array's range when the value does not. Any other update would round or wrap it in any case.
    needs_whole = update.startswith("np.") if kind(array) in "biu" else ufunc is np.multiply or element.itemsize == 2
    working = result if needs_whole else element
    if isinstance(value, CudaArray):
        value = converted(value, working)
    else:
        value = (
            working(value) if isinstance(value, np.generic) or working is _types.bfloat16 else working.dtype.type(value)
        )
    indexing.update_items(array, key, value, update)


def _method(ufunc: np.ufunc, method: str) -> Callable[..., Any]:
    name = ufunc.__name__
    if method == "reduce" and name in _REDUCING:
        return _reduce
    if method == "accumulate" and ufunc in _ACCUMULATING:
        return _accumulate
    if method == "outer" and ufunc.nin == 2 and ufunc.signature is None:
        return _outer
    if method == "at" and name in _UPDATES:
        return _at
    raise refusal(f"`np.{name}.{method}`")


def _call(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if isinstance(options.get("out"), tuple) and ufunc.nout == 1:
        (options["out"],) = options["out"]
    if method != "__call__":
        return call(f"{name}.{method}", _method(ufunc, method), (ufunc, *inputs), options)
    if name in _PRODUCTS:
        return call(name, _PRODUCTS[name], inputs, options)
    return call(name, _apply, (ufunc, *inputs), options)


def numpy_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if method != "at" and not all(map(eager.is_operand, inputs)):
        return NotImplemented
    return _call(ufunc, method, inputs, options)


class Ufunc(KernelOnly):
    """One of NumPy's ufuncs, whose results are on a device. Of numbers alone it gives a number, as in a kernel."""

    def __init__(self, ufunc: np.ufunc) -> None:
        self.__name__, self.nin, self.nout, self._ufunc = ufunc.__name__, ufunc.nin, ufunc.nout, ufunc
        self.__module__ = "cudapy"
        super().__init__(f"numpy.{self.__name__}", f"As `np.{self.__name__}`, on the device.")

    def __call__(self, /, *operands: Any, out: Any = None, **options: Any) -> Any:
        ufunc = self._ufunc
        inputs, outputs = operands[: self.nin], operands[self.nin :]
        if len(inputs) < self.nin or len(outputs) not in (0, self.nout) or (outputs and out is not None):
            raise TypeError(f"`{self.__name__}` takes {self.nin} operand(s), and perhaps `out`, not {len(operands)}")
        if out is None and not outputs and all(isinstance(value, eager.NUMBERS) for value in inputs):
            with np.errstate(all="ignore"):
                return ufunc(*inputs, **options)
        if outputs or out is not None:
            options["out"] = outputs or out
        for value in inputs:
            if not eager.is_operand(value):
                eager.on_host(value)  # Which says what is wrong.
        return _call(ufunc, "__call__", inputs, options)

    def reduce(self, /, *args: Any, **options: Any) -> Any:
        """Combines the elements along some axes, by default the first."""
        return _call(self._ufunc, "reduce", args, options)

    def accumulate(self, /, *args: Any, **options: Any) -> Any:
        """The running totals along an axis, by default the first."""
        return _call(self._ufunc, "accumulate", args, options)

    def outer(self, a: Any, b: Any, /, **options: Any) -> Any:
        """The result for each pair of an element of `a` and one of `b`."""
        return _call(self._ufunc, "outer", (a, b), options)

    def at(self, a: Any, indices: Any, b: Any, /) -> None:
        """Updates `a[indices]` by `b` in place, as often as each element is picked."""
        _call(self._ufunc, "at", (a, indices, b), {})

    def __bool__(self) -> bool:  # type: ignore[override]
        return True

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<cudapy's ufunc {self.__name__!r}>"


_OURS = {ufunc: Ufunc(ufunc) for ufunc in routines.UFUNCS.values()}
globals().update({f"{name}_": _OURS[ufunc] for name, ufunc in routines.UFUNCS.items()})
