"""Records what a fused function does to its arrays.

The function runs at every call, with a `Traced` for each array, so its Python means just what it always does. An
operation only adds a node. Kernels run when a value is needed: at the end, or for a view, an index or an `if`.
"""

from __future__ import annotations

import contextlib
import contextvars
import math
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import CellType, FrameType, FunctionType
from typing import Any, NoReturn

import numpy as np

from .. import _core
from .._core import CudaArray
from .._definition import only_forwards
from .._errors import CompileError
from .._operators import Operators
from .._ops import eager, graph, indexing, plans, ufuncs
from .._ops.graph import Node
from .._types import ScalarType

# A longer chain of operations is cut, to bound the size of a kernel and the number of its parameters.
_DEEPEST = 128
# Python may step through an array of up to this length, as in `x, y, z = point`.
SHORT = 32

CURRENT: contextvars.ContextVar[Trace | None] = contextvars.ContextVar("trace", default=None)


def error_at(filename: str, line: int, column: int, cause: str, fix: str) -> CompileError:
    return CompileError(f"{filename}:{line}:{column}: error: {cause}\n  = help: {fix}", filename, line, column)


def refuse(cause: str, fix: str) -> NoReturn:
    """Raises a CompileError at the user's line."""
    frame: FrameType = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("cudapy", "numpy"):
        frame = frame.f_back
    column = list(frame.f_code.co_positions())[frame.f_lasti // 2][2] or 0
    raise error_at(frame.f_code.co_filename, frame.f_lineno, column + 1, cause, fix)


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to a value, or to what a tuple holds at any depth."""
    if not isinstance(value, tuple):
        return function(value)
    items = [map_nested(function, item) for item in value]
    return getattr(type(value), "_make", tuple)(items)


class Trace:
    """One call of a fused function."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.uploads: list[CudaArray] = []  # The copies of host arguments.
        self.is_holding_nodes = False  # Some are in use that no Traced has.
        self._has_computed = False
        self._values: list[Any] = []
        self._slots: dict[int, int] = {}
        self._pending: list[weakref.ref[Traced]] = []

    def slot(self, value: Any) -> int:
        """An array keeps one slot. Numbers do not, or the graph would depend on which happen to be the same."""
        slot = len(self._values)
        if type(value) is CudaArray:
            slot = self._slots.setdefault(id(value), slot)
        if slot == len(self._values):
            self._values.append(value)
        return slot

    def node(self, value: Any) -> Node:
        if isinstance(value, Traced):
            if value._node is not None:
                return value._node
            value = value._array
        value = eager.on_device(value, self.device)
        return graph.leaf(self.slot(value), value)

    def defer(self, node: Node, depth: int = 0) -> Traced:
        result = Traced(self, node, None)
        result._depth, result._is_number = depth, not node.shape
        self._pending.append(weakref.ref(result))
        if depth > _DEEPEST:
            self.compute([result])
        return result

    def wrap(self, value: Any) -> Any:
        return Traced(self, None, value) if type(value) is CudaArray else value

    def compute(self, values: Sequence[Traced]) -> None:
        """Gives each its array. As a launch does, it waits for faults only if there are host arguments."""
        waiting = list({id(value): value for value in values if value._node is not None}.values())
        if waiting:
            self._has_computed = True
            run = plans.plan(tuple(value._node for value in waiting), self.device, bool(self.uploads))
            for value, array in zip(waiting, run(*self._values), strict=True):
                value._node, value._array, value._depth = None, array, 0

    def flush(self, but: Traced | None = None) -> None:
        """Computes all that is still wanted, ahead of a change to an array that it may read."""
        self.compute([value for reference in self._pending if (value := reference()) is not None and value is not but])
        self._pending.clear()

    def release_unused(self) -> None:
        """Lets go of the arrays that no pending value reads, so that a loop does not keep those of all its passes."""
        if not self._has_computed or self.is_holding_nodes:
            return
        pending = [value for reference in self._pending if (value := reference()) is not None and value._node]
        used = {
            node.slot for node in graph.in_order((value._node for value in pending if value._node), lambda _: False)
        }
        self._values = [self._values[slot] if slot in used else None for slot in range(max(used, default=-1) + 1)]
        self._slots = {identity: slot for identity, slot in self._slots.items() if slot in used}
        self._pending, self._has_computed = list(map(weakref.ref, pending)), False

    def prepare_change(self, array: CudaArray) -> None:
        if any(copy._address <= array._address < copy._address + copy.nbytes for copy in self.uploads):
            refuse(
                "a fused function cannot change an argument that is on the host",
                "write `x = x + y` in place of `x += y` and return the result, or pass a CudaArray",
            )
        self.flush()

    def real(self, value: Any, _copies: dict[int, Any] | None = None) -> Any:
        """The value with arrays in place of all that is traced: in tuples, lists and the closures of functions too."""
        if isinstance(value, Traced):
            return value._computed()
        if isinstance(value, tuple):
            return map_nested(lambda item: self.real(item, _copies), value)
        if isinstance(value, list) and any(isinstance(item, Traced) for item in value):
            return [self.real(item, _copies) for item in value]
        if isinstance(value, FunctionType) and only_forwards(value):
            return self.real(vars(value)["__wrapped__"], _copies)
        if isinstance(value, FunctionType) and (value.__closure__ or value.__defaults__):
            return self._real_function(value, {} if _copies is None else _copies)
        return value

    def _real_function(self, function: FunctionType, copies: dict[int, Any]) -> Any:
        """A copy, which also keeps the values that its variables have now."""

        def captured(value: Any) -> Any:
            real = self.real(value, copies)
            return real[()] if isinstance(value, Traced) and real.ndim == 0 else real

        if id(function) not in copies:
            cells = tuple(CellType() for _ in function.__closure__ or ())
            copy = copies[id(function)] = with_code(function, function.__code__, cells)
            copy.__defaults__ = function.__defaults__ and tuple(map(captured, function.__defaults__))
            for cell, original in zip(cells, function.__closure__ or (), strict=True):
                with contextlib.suppress(ValueError):  # The variable has no value yet.
                    cell.cell_contents = captured(original.cell_contents)
        return copies[id(function)]

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Calls a function that needs real arrays, and changes none of them."""
        self.compute([value for value in args if isinstance(value, Traced)])
        result = function(*self.real(args), **{name: self.real(value) for name, value in kwargs.items()})
        return map_nested(self.wrap, result)


def with_code(function: FunctionType, code: Any, cells: tuple[CellType, ...]) -> FunctionType:
    copy = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__, copy.__annotations__ = function.__kwdefaults__, function.__annotations__
    return copy


def _is_list(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, Traced) and value._list_depth > 0)


def _is_bool(value: Any) -> bool:
    return type(value) is bool or (isinstance(value, Traced) and value._is_bool)


def _unlike_arrays(name: str) -> Callable[[Any, Any], Any]:
    """An operator that means something else on Python's lists or bools."""
    on_arrays = getattr(Operators, name)

    def operator(self: Traced, other: Any) -> Any:
        if self._is_bool and name.endswith("add__") and _is_bool(other):
            return on_arrays(self.astype(np.int64), other)
        if name.endswith("mul__"):
            is_for_lists = self._list_depth > 0 and type(other) is int
        else:
            is_for_lists = self._list_depth > 0 and _is_list(other)
        if not is_for_lists:
            return on_arrays(self, other)
        if name in ("__eq__", "__ne__"):
            return np.array_equal(self, other) == (name == "__eq__")
        refuse(
            "in Python this would join, repeat or order lists, which a fused function cannot do",
            "to work on each element, wrap the comprehension in `np.array(...)`",
        )

    return operator


class Traced(Operators, eager.Deferred):
    """An array inside a fused function: a node until it is computed, and a real array from then on."""

    def __init__(self, trace: Trace, node: Node | None, array: Any) -> None:
        self._trace, self._node, self._array = trace, node, array
        self._depth = 0
        # What it would be in plain Python, if not an array.
        self._is_number = self._is_bool = False
        self._list_depth = 0  # How many of its leading axes are lists.

    __add__, __radd__, __iadd__ = map(_unlike_arrays, ("__add__", "__radd__", "__iadd__"))
    __mul__, __rmul__, __imul__ = map(_unlike_arrays, ("__mul__", "__rmul__", "__imul__"))
    __eq__, __ne__ = map(_unlike_arrays, ("__eq__", "__ne__"))
    __lt__, __le__, __gt__, __ge__ = map(_unlike_arrays, ("__lt__", "__le__", "__gt__", "__ge__"))

    def _as_list(self, depth: int) -> Traced:
        self._list_depth = depth
        return self

    def _computed(self) -> CudaArray:
        self._trace.compute([self])
        array: CudaArray = self._array
        return array

    def _awaited(self) -> CudaArray:
        """For Python to decide on. All else is computed too, or each pass of a loop would repeat those before it."""
        self._trace.flush()
        return self._computed()

    def _record(self, operation: Any, operands: Sequence[Any], out: Any) -> Any:
        trace = self._trace
        if any(isinstance(value, Traced) and value._trace is not trace for value in (*operands, out)):
            refuse("this array is left over from another call of a fused function", "return it from that function")
        trace.release_unused()
        if out is self and self._is_number:
            out = None  # `+=` on a number makes a new one.
        if out is not None and not (isinstance(out, Traced) and out._node is not None):
            if isinstance(target := trace.real(out), CudaArray):
                trace.prepare_change(target)
            eager.operate(operation, *trace.real(tuple(operands)), out=target)
            return out
        result = eager.build(operation, [trace.node(value) for value in operands])
        depth = 1 + max(getattr(value, "_depth", 0) for value in (*operands, out))
        if out is None:
            return trace.defer(result, depth) if type(result) is Node else tuple(trace.defer(n, depth) for n in result)
        out._node, out._depth = eager.fit(result, out._element, out.shape), depth
        if depth > _DEEPEST:
            trace.compute([out])
        return out

    def _at_once(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        return self._trace.call(function, *arguments)

    @property
    def shape(self) -> graph.Shape:
        return self._computed().shape if self._node is None else self._node.shape

    @property
    def _element(self) -> Any:
        return self._array._element if self._node is None else self._node.type

    @property
    def dtype(self) -> Any:
        element = self._element
        return element.dtype if isinstance(element, ScalarType) and element.name != "bfloat16" else element

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._computed().size if self._node is None else math.prod(self.shape)

    @property
    def device(self) -> str:
        return self._trace.device

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no dimensions has no length")
        return self.shape[0]

    def __getattr__(self, name: str) -> Any:
        """The views, and the other members that leave the array as it is."""
        if name.startswith("_") or name in ("set", "setitem", "copy_to_device") or not hasattr(CudaArray, name):
            raise AttributeError(f"an array in a fused function has no attribute {name!r}")
        member = getattr(self._computed(), name)
        if callable(member):
            return lambda *args, **kwargs: self._trace.call(member, *args, **kwargs)
        return self._trace.wrap(member)

    def copy(self) -> Any:
        made = eager.operate((ufuncs.cast, self._element), self) if self._node else self._trace.wrap(self._array.copy())
        return made._as_list(self._list_depth)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        return result._as_list(0) if function is np.copy else result

    def __copy__(self) -> Any:
        return self if self._is_number else self.copy()

    def __deepcopy__(self, memo: object) -> Any:
        return self.__copy__()

    def __getitem__(self, key: Any) -> Any:
        array = self._computed()
        if isinstance(key, str) or indexing.has_arrays(key):
            return self._trace.call(array.__getitem__, key)
        view = self._trace.wrap(_core.select(array, key))
        copies_list = self._list_depth > 0 and isinstance(key, slice)
        # One element is a value, which a later change to the array leaves alone. So is a slice of a list.
        if view._array._layout and (view.ndim == 0 or copies_list):
            view = eager.operate((ufuncs.cast, view._element), view)
        elif copies_list:
            view = view.copy()
        is_list_index = self._list_depth > 0 and (copies_list or hasattr(key, "__index__"))
        return view._as_list(self._list_depth - (not copies_list)) if is_list_index else view

    def __setitem__(self, key: Any, value: Any) -> None:
        self._trace.prepare_change(self._computed())
        self._array[self._trace.real(key)] = self._trace.real(value)

    def _store_in(self, array: CudaArray, key: Any) -> None:
        self._trace.wrap(array)[key] = self

    def __iter__(self) -> Iterator[Any]:
        if len(self) > SHORT:
            refuse(
                f"a fused function cannot step through the {len(self)} items of an array one by one",
                "use a comprehension, `map` or an operation on the whole array; a helper that those call may loop",
            )
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        if self._list_depth < 2 or None in self.shape:
            return super().__contains__(value)
        is_comparable = np.shape(value) == self.shape[1:]
        return is_comparable and bool(np.equal(self, value).all(axis=tuple(range(1, self.ndim))).any())

    def __bool__(self) -> bool:
        if self._list_depth:
            return len(self) > 0
        if self.size != 1:
            refuse("an array of several elements is neither true nor false", "use `np.where`, `any()` or `all()`")
        return bool(self._awaited())

    def __int__(self) -> int:
        return int(self._awaited())

    def __float__(self) -> float:
        return float(self._awaited())

    def __complex__(self) -> complex:
        return complex(self._awaited())

    def __index__(self) -> int:
        if self.ndim or graph.kind_of(self._element) not in "iu":
            raise TypeError("only an integer array with no dimensions serves as an integer")
        return int(self)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._computed()[()], digits)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        refuse("this would copy an array to the host", "do it outside the fused function, or call `toHost()`")

    def __repr__(self) -> str:
        return f"<array in a fused function, shape={self.shape}, dtype={self.dtype}>"
