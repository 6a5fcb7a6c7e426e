"""Records what a fused function does to its arrays.

The function runs at every call, with a `Traced` for each array, so its Python means just what it always does. An
operation only adds a node. Kernels run when a value is needed: at the end, or for a view, an index or an `if`.
"""

from __future__ import annotations

import contextlib
import math
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import CellType, FunctionType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ... import _core
from ..._arrays.host_memory import overlap
from ..._core import CudaArray
from ..._kernels.definition import only_forwards
from ..._runtime.changes import CURRENT
from ..._runtime.differentiation import is_differentiated
from ..._source.lazy_annotations import copy_annotations
from ..._types import ScalarType, bool_
from ..operators import Operators
from ..ops import eager, graph, indexing, plans, ufuncs
from ..ops.graph import Node
from ..primitives.captures import Captures
from .host_arguments import HostArguments
from .reach import Reach
from .refusals import CodePosition, refuse, users_position

# A longer chain of operations is cut, to bound the size of a kernel and the number of its parameters.
_DEEPEST = 128
# Python may step through an array of up to this length, as in `x, y, z = point`.
SHORT = 32
CHANGING_METHODS = ("set", "setitem", "copy_to_device", "fill", "sort")


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to a value, or to what a tuple holds at any depth."""
    if not isinstance(value, tuple):
        return function(value)
    items = [map_nested(function, item) for item in value]
    return getattr(type(value), "_make", tuple)(items)


class _Deferred(NamedTuple):
    """A comprehension or `map` whose kernel has yet to run."""

    node: Node
    captures: Captures
    position: CodePosition


class Items(NamedTuple):
    """What a list that is kept as an array would hold in plain Python."""

    are_pythons: bool = False  # Its numbers are not NumPy's scalars.
    are_exact_ints: bool = False  # They have 64 bits, and must not wrap.
    tuple_ranks: frozenset[int] = frozenset()  # Its parts with so many dimensions are tuples.


class Trace:
    """One call of a fused function."""

    def __init__(self, device: str, reach: Reach) -> None:
        self.device, self.reach = device, reach
        self.host_arguments = HostArguments(reach)
        self.is_holding_nodes = False  # Some are in use that no Traced has.
        self.is_over = False
        self.guards = 0  # The `try` and `with` statements that are running, which may catch a step's error.
        self.hoisted: CodePosition | None = None  # The source of an inner `for`, while it is evaluated once for all.
        self._has_computed = False
        self._values: list[Any] = []
        self._slots: dict[int, int] = {}
        self._pending: list[weakref.ref[Traced]] = []
        self._deferred: dict[int, _Deferred] = {}  # By the slot of its function.
        self._unchecked: set[int] = set()  # Those that have never run, and may fault even if no result needs them.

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
            if value._node is not None and value._maker is self:
                return value._node
            value = value._computed()
        value = eager.on_device(value, self.device)
        if self.may_change_unseen(value):
            value = value.copy()
        return graph.leaf(self.slot(value), value)

    def may_change_unseen(self, value: Any) -> bool:
        """Whether it is a device array in memory that the function can also write on the host."""
        return type(value) is CudaArray and value._shared_with_host and self.reach.leads_to([value])

    def defer(self, node: Node, depth: int = 0) -> Traced:
        result = Traced(self, node, None)
        result._depth = depth
        self._pending.append(weakref.ref(result))
        if depth > _DEEPEST:
            self.compute([result])
        return result

    def watch(self, slot: int, node: Node, captures: Captures) -> None:
        """Notes a deferred call of the function in a slot, which must run before anything that it captures changes."""
        self._deferred[slot] = _Deferred(node, captures, users_position())
        self._unchecked.add(slot)

    def wrap(self, value: Any, is_numpys: bool = False) -> Any:
        if type(value) is not CudaArray or self.is_over:
            return value
        traced = Traced(self, None, value)
        traced._is_numpys = is_numpys
        return traced

    def run(self, nodes: tuple[Node, ...]) -> Any:
        """Gives an array for each. As a launch does, it waits for faults only if there are host arguments."""
        if self.is_over:
            refuse("the call of the fused function that made this array failed", "call it again")
        for slot in self._deferred and self._deferred.keys() & graph.slots_of(nodes):
            self._unchecked.discard(slot)
            if name := self._deferred[slot].captures.changed_name():
                refuse(
                    f"`{name}` has changed since a comprehension or `map` read it, in code that `fuse` cannot follow",
                    f"copy `{name}` to a local variable, and use that in the comprehension",
                    self._deferred[slot].position,
                )
        self._has_computed = True
        _core.watch_launches(-1)  # These launches write only what no deferred step reads.
        try:
            return plans.plan(nodes, self.device, bool(self.host_arguments or self.guards))(*self._values)
        finally:
            _core.watch_launches(1)

    def compute(self, values: Sequence[Traced]) -> None:
        waiting = {id(value): value for value in values if value._node is not None and value._maker is self}
        if waiting:
            nodes: Any = tuple(value._node for value in waiting.values())
            for value, array in zip(waiting.values(), self.run(nodes), strict=True):
                value._node, value._array, value._depth = None, array, 0

    def flush(self) -> None:
        """Computes all that is still wanted, ahead of a change to something that it may read."""
        self.compute([value for reference in self._pending if (value := reference()) is not None])
        self._pending.clear()
        if self._unchecked:
            self.run(tuple(self._deferred[slot].node for slot in sorted(self._unchecked)))
        self._deferred.clear()

    def is_reading(self, array: Any) -> bool:
        """Whether a step that has yet to run may read the memory of a device or NumPy array."""
        if not (self._pending or self._unchecked):
            return False
        captured = (each for deferred in self._deferred.values() for each in deferred.captures.arrays)
        return any(type(value) is CudaArray and overlap(value, array) for value in (*self._values, *captured))

    def flush_readers_of(self, array: object) -> None:
        if type(array) is not CudaArray or self.is_reading(array):
            self.flush()

    def flush_captors(self, reads_it: Callable[[Captures], bool]) -> None:
        if any(reads_it(deferred.captures) for deferred in self._deferred.values()):
            self.flush()

    @contextlib.contextmanager
    def guarding(self) -> Iterator[None]:
        """Around a statement that may catch errors: it must see those of its own steps, and no others."""
        if self._unchecked:
            self.flush()
            plans.wait(self.device)
        self.guards += 1
        try:
            yield
        finally:
            self.guards -= 1

    def before_effect(self) -> None:
        """Ahead of something that may not do the same if it is repeated."""
        if self.hoisted is not None:
            refuse(
                "Python evaluates the source of an inner `for` for each outer item, and this one may differ each time",
                "compute it before the comprehension: in a variable, or as an array with a row for each outer item",
                self.hoisted,
            )

    def raise_errors_of(self, node: Node, operands: Sequence[Node]) -> None:
        """Those that would otherwise come only when it is computed."""
        for each in graph.in_order([node], operands.__contains__):
            if each.prepare:
                each.prepare(self._values[each.slot])
            if each.checked and each not in operands:
                self.run((each,))

    def close(self) -> None:
        self.reach = Reach([])
        self.is_over, self.host_arguments = True, HostArguments(self.reach)
        self._values, self._slots, self._pending, self._deferred, self._unchecked = [], {}, [], {}, set()

    def release_unused(self) -> None:
        """Lets go of the arrays that no pending value reads, so that a loop does not keep those of each iteration."""
        if not self._has_computed or self.is_holding_nodes:
            return
        pending = [value for reference in self._pending if (value := reference()) is not None and value._node]
        roots = [*(value._node for value in pending if value._node), *(self._deferred[k].node for k in self._unchecked)]
        used = graph.slots_of(tuple(roots))
        self._values = [self._values[slot] if slot in used else None for slot in range(max(used, default=-1) + 1)]
        self._slots = {identity: slot for identity, slot in self._slots.items() if slot in used}
        self._deferred = {slot: deferred for slot, deferred in self._deferred.items() if slot in used}
        self._pending, self._has_computed = list(map(weakref.ref, pending)), False

    def prepare_change(self, array: CudaArray) -> None:
        if self.host_arguments.holds(array):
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
            if not isinstance(value, Traced):
                return self.real(value, copies)
            return value._as_operand() if value.ndim else value._computed()[()]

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
        # The arrays of `concatenate` and its kin come in a list.
        given = [item for value in args for item in (value[:SHORT] if isinstance(value, list | tuple) else [value])]
        is_numpys = _are_numpys(given) and any(isinstance(value, Traced) for value in given)
        for value in (*args, *kwargs.values()):
            if isinstance(value, Traced) and value._list_depth:  # An array that is made of a list is no view of it.
                result = map_nested(value._unshared, result)
        return map_nested(lambda value: self.wrap(value, is_numpys), result)


def _are_numpys(values: Iterable[Any]) -> bool:
    return all(value._is_numpys if isinstance(value, Traced) else type(value) is not CudaArray for value in values)


def _can_leave_device(array: CudaArray) -> bool:
    return not (is_differentiated(array) or _core.is_recording())


def with_code(function: FunctionType, code: Any, cells: tuple[CellType, ...]) -> FunctionType:
    copy = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    copy_annotations(function, copy)
    return copy


def refuse_joining() -> NoReturn:
    refuse(
        "in Python this would join, repeat or order lists or tuples, which a fused function cannot do",
        "to work on each element, wrap the list in `np.array(...)`",
    )


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, Traced) and value._list_depth > 0)


def is_tuple(value: Any) -> bool:
    if not isinstance(value, Traced):
        return isinstance(value, tuple)
    return value.ndim in value._items.tuple_ranks if value._host_list is None else isinstance(value._host_list, tuple)


def _is_bool(value: Any) -> bool | None:
    return value._is_bool if isinstance(value, Traced) else type(value) is bool


def _is_count(value: Any) -> bool:
    if isinstance(value, Traced):
        return value._is_scalar and (bool(value._is_bool) or graph.kind_of(value._element) in "iu")
    return isinstance(value, int | np.integer)


def _unlike_arrays(name: str) -> Callable[[Any, Any], Any]:
    """An operator that means something else on Python's lists, tuples or bools."""
    on_arrays = getattr(Operators, name)

    def operator(self: Traced, other: Any) -> Any:
        if self._is_bool is not False and name.endswith("add__") and _is_bool(other) is not False:
            if not (self._is_bool and _is_bool(other)):
                refuse(
                    "`+` counts Python's bools but is `or` for NumPy's, and an item of this list could be either",
                    "write `int(a) + b` to count, or `a | b`",
                )
            return on_arrays(self.astype(np.int64), other)
        if name.endswith("mul__"):
            is_for_lists = (self._list_depth > 0 and _is_count(other)) or (_is_sequence(other) and _is_count(self))
        elif not self._list_depth:
            return on_arrays(self, other)
        elif name == "__iadd__":
            is_for_lists = _is_sequence(other) or isinstance(other, range)
        else:
            is_for_lists = _is_sequence(other) and is_tuple(other) == is_tuple(self)
        if name in ("__eq__", "__ne__"):
            if is_for_lists:
                return np.array_equal(self, other) == (name == "__eq__")
            if _is_sequence(other) or type(other) in (bool, int, float, complex, range):
                kind = "tuple" if is_tuple(self) else "list"
                refuse(f"in Python a {kind} is never equal to this", "to compare each element, use `np.array(...)`")
        if not is_for_lists:
            return on_arrays(self, other)
        refuse_joining()

    return operator


class Traced(Operators, eager.Deferred):
    """An array inside a fused function: a node until it is computed, and a real array from then on.

    One that outlives the call has been computed, and stands for that array.
    """

    # What it would be in plain Python.
    _is_numpys = False  # Not a CudaArray.
    _is_bool: bool | None = False  # None if it could be Python's or NumPy's.
    _list_depth = 0  # How many of its leading axes are lists or tuples.
    _is_row = False  # Of a list, which must see its changes.
    _items = Items()
    _host_list: Any = None  # The argument, or row of one, that it is a copy of.

    def __init__(self, trace: Trace, node: Node | None, array: Any) -> None:
        self._maker, self._node, self._array = trace, node, array
        self._depth = 0
        self._is_scalar = array._is_scalar if node is None else not node.shape

    __add__, __radd__, __iadd__ = map(_unlike_arrays, ("__add__", "__radd__", "__iadd__"))
    __mul__, __rmul__, __imul__ = map(_unlike_arrays, ("__mul__", "__rmul__", "__imul__"))
    __eq__, __ne__ = map(_unlike_arrays, ("__eq__", "__ne__"))
    __lt__, __le__, __gt__, __ge__ = map(_unlike_arrays, ("__lt__", "__le__", "__gt__", "__ge__"))

    @property
    def _trace(self) -> Trace:
        """Where further steps go."""
        return (self._maker.is_over and CURRENT.get()) or self._maker

    def _as_list(self, depth: int, items: Items) -> Traced:
        self._list_depth, self._items = depth, items if depth else Items()
        self._is_numpys = self._is_numpys or depth == self.ndim
        return self

    def _as_new_list(self, source: Traced) -> Traced:
        """A list of items of the source, whatever kind of sequence that is."""
        items = source._items
        return self._as_list(max(source._list_depth, 1), items._replace(tuple_ranks=items.tuple_ranks - {self.ndim}))

    def _unshared(self, value: Any) -> Any:
        return value.copy() if type(value) is CudaArray and overlap(value, self._computed()) else value

    def _computed(self) -> CudaArray:
        if self._node is not None:
            self._maker.compute([self])
        array: CudaArray = self._array
        array._is_scalar = self._is_scalar
        if self._maker.host_arguments.watched:
            self._maker.host_arguments.catch_up(array, self._maker.flush)
        return array

    def _awaited(self) -> CudaArray:
        """For Python to decide on. All else is computed too, or each iteration would repeat those before it."""
        self._trace.flush()
        return self._computed()

    @property
    def _has_exact_items(self) -> bool:
        """Whether its ints go back to Python to be used. A call with host arguments waits in any case."""
        return self._items.are_exact_ints and bool(self._trace.host_arguments)

    def _reduced(self, result: Any) -> Any:
        """The sum or an extreme of its items: a Python number if they are, and the call waits in any case."""
        is_pythons = self._has_exact_items or (self._items.are_pythons and bool(self._trace.host_arguments))
        if is_pythons and not result.ndim and _can_leave_device(array := result._computed()):
            return array.item()
        return result

    def _as_operand(self) -> Any:
        """For a kernel or a primitive, to which only a list's ints are Python's."""
        return self._computed().toList() if self._has_exact_items and self.size else self._computed()

    def _record(self, operation: Any, operands: Sequence[Any], out: Any) -> Any:
        trace = self._trace
        trace.release_unused()
        if out is self and self._list_depth and hasattr(operands[-1], "ndim") and not _is_sequence(operands[-1]):
            out = None  # `items += array` makes an array.
        if trace.is_over or (out is not None and not (isinstance(out, Traced) and out._node is not None)):
            if isinstance(target := trace.real(out), CudaArray):
                trace.prepare_change(target)
            result = eager.operate(operation, *trace.real(tuple(operands)), out=target)
            return result if out is None else out
        nodes = [trace.node(value) for value in operands]
        built = eager.build(operation, nodes)
        results = (built,) if type(built) is Node else built
        if trace.guards:
            trace.raise_errors_of(results[0], nodes)
        depth = 1 + max(getattr(value, "_depth", 0) for value in (*operands, out))
        if out is None:
            made = tuple(trace.defer(node, depth) for node in results)
            for each in made if _are_numpys(operands) else ():
                each._is_numpys = True
            return made[0] if type(built) is Node else made
        out._node, out._depth = eager.fit(built, out._element, out.shape), depth
        if depth > _DEEPEST:
            trace.compute([out])
        return out

    def _at_once(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        return self._trace.call(function, *arguments)

    @property
    def shape(self) -> graph.Shape:
        shape: graph.Shape = self._array.shape if self._node is None else self._node.shape
        return shape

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
        return self._maker.device

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no dimensions has no length")
        return self.shape[0] if self._host_list is None else len(self._host_list)

    def __getattr__(self, name: str) -> Any:
        """The views, and the other members that leave the array as it is."""
        if not name.startswith("_") and self._list_depth and hasattr(list, name):
            refuse(f"this list is kept as an array, which has no `{name}`", "make a new list, and return it")
        if name.startswith("_") or not hasattr(CudaArray, name):
            raise AttributeError(f"an array in a fused function has no attribute {name!r}")
        if name in CHANGING_METHODS:
            self._trace.prepare_change(self._computed())
        member = getattr(self._computed(), name)
        if callable(member):
            return lambda *args, **kwargs: self._trace.call(lambda _, *rest: member(*rest, **kwargs), self, *args)
        return self._trace.wrap(member, self._is_numpys)

    def _value(self, array: CudaArray) -> Traced:
        """What a part of this array holds now, which a later change leaves alone."""
        view = Traced(self._trace, None, array)
        is_deferred = array._layout and not self._trace.is_over
        value: Traced = view.astype(view._element) if is_deferred else Traced(self._trace, None, array.copy())  # type: ignore[assignment]
        value._is_numpys = self._is_numpys
        return value

    def _like(self, part: Traced) -> Any:
        """A list of the same kind, or an array."""
        part._is_numpys = self._is_numpys
        if self._list_depth:
            return part._as_list(self._list_depth, self._items)
        return part._computed() if self._trace.is_over else part

    def __deepcopy__(self, memo: object) -> Any:
        copy: Any = self.astype(self._element) if self._node else Traced(self._trace, None, self._array.copy())
        copy._is_scalar = self._is_scalar
        return self._like(copy)

    def copy(self) -> Any:
        return self[:] if self._list_depth and self.ndim > 1 else self.__deepcopy__(None)

    __copy__ = copy

    def __getitem__(self, key: Any) -> Any:
        if self._list_depth and (isinstance(key, slice) or _is_count(key)):
            return self._slice_of_list(key) if isinstance(key, slice) else self._item_of_list(int(key))
        array = self._computed()
        if self._trace.is_over:
            return array[self._trace.real(key)]
        is_plain = not (isinstance(key, str) or indexing.has_arrays(key))
        part = _core.select(array, key) if is_plain else array[self._trace.real(key)]
        if type(part) is not CudaArray:
            return part
        is_view = key is Ellipsis or (isinstance(key, tuple) and any(item is Ellipsis for item in key))
        if part.ndim or is_view or not part._layout:
            return self._trace.wrap(part, self._is_numpys)
        element = self._trace.wrap(part) if part._is_scalar else self._value(part)
        element._is_scalar = element._is_numpys = True
        return element

    def _slice_of_list(self, key: slice) -> Any:
        """A new list of the same rows, or of copies of the numbers. Rows are never replaced, so a view serves."""
        part = _core.select(self._computed(), key)
        return self._like(Traced(self._trace, None, part) if self.ndim > 1 else self._value(part))

    def _item_of_list(self, index: int) -> Any:
        if self._host_list is not None and isinstance(self._host_list[index], eager.NUMBERS):
            return self._host_list[index]
        part = _core.select(self._computed(), index)
        if part.ndim:
            row = Traced(self._trace, None, part)._as_list(self._list_depth - 1, self._items)
            row._is_row, row._is_numpys = True, self._is_numpys
            row._host_list = self._host_list[index] if self._host_list is not None and row._list_depth else None
            return row
        if (self._items.are_pythons or self._has_exact_items) and _can_leave_device(part):
            return part.item()
        item = self._value(part)
        item._is_scalar = True
        if part._element is bool_:
            item._is_bool = self._items.are_pythons or None
        return item

    def __setitem__(self, key: Any, value: Any) -> None:
        trace = self._trace
        trace.prepare_change(self._computed())
        are_pythons = isinstance(value, Traced) and value._items.are_pythons
        key, value = trace.real(key), trace.real(value)
        if self._list_depth:
            self._require_list_store(key, value)
            self._widen_for(value)
            if hasattr(value, "dtype") and not are_pythons:
                self._items = self._items._replace(are_pythons=False)
        self._array[key] = value

    def _require_list_store(self, key: Any, value: Any) -> None:
        if self.ndim > 1 and not isinstance(key, tuple):
            refuse("a fused function cannot replace the rows of a list", "make a new list, or use `np.array(...)`")
        if isinstance(key, slice) and np.shape(value)[:1] not in ((), (len(range(len(self))[key]),)):
            refuse("a fused function cannot change the length of a list", "make a new list")

    def _widen_for(self, value: Any) -> None:
        """A list takes any number whole."""
        old = self._array
        if not isinstance(old._element, ScalarType):
            return
        given = value._element if isinstance(value, CudaArray) else ufuncs.number_type(eager.on_host(value).dtype)
        wide = ufuncs.common_type(graph.argument(0, old._element), graph.argument(0, given))
        keeps_kind = graph.kind_of(wide) == graph.kind_of(old._element)
        if wide is old._element or (keeps_kind and type(value) in (int, float) and old._element(value).item() == value):
            return
        widened = old.astype(wide)
        if self._is_row or self.ndim > 1 or not (keeps_kind or (widened.astype(old._element) == old).all()):
            refuse(
                f"this list holds {old._element}, and cannot take a {given} as well",
                "make all its items of that kind from the start, as in `[0.0 for ...]`",
            )
        self._array, self._items = widened, self._items._replace(are_exact_ints=False)

    def _store_in(self, array: CudaArray, key: Any) -> None:
        self._trace.wrap(array)[key] = self._computed() if self._trace.is_over else self

    def __iter__(self) -> Iterator[Any]:
        if self._trace.is_over and not self._list_depth:
            return iter(self._computed())
        if len(self) > SHORT and not self._trace.is_over and self._host_list is None:
            refuse(
                f"a fused function cannot step through the {len(self)} items of an array one by one",
                "use an operation on the whole array, such as `cumsum`, or a comprehension, whose helpers may loop",
            )
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        if self._host_list is not None and isinstance(value, eager.NUMBERS):
            return value in self._host_list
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

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._computed()[()], digits)

    def _exported(self) -> CudaArray:
        if not self._maker.is_over:
            refuse("this would hand an array to other code", "do it outside the fused function, or call `toHost()`")
        return self._computed()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._exported().__array__(dtype, copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._exported().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._exported().__dlpack_device__()

    def __reduce__(self) -> Any:
        return self._computed().__reduce__()

    def _shown(self) -> Any:
        array = self._awaited()
        return array.toList() if self._list_depth else array.toHost()[()] if self._is_numpys else array

    def __format__(self, specification: str) -> str:
        return format(self._shown(), specification)

    def __str__(self) -> str:
        return str(self._shown())

    def __repr__(self) -> str:
        if self._maker.is_over and self._node is None:
            return repr(self._shown())
        return f"<array in a fused function, shape={self.shape}, dtype={self.dtype}>"
