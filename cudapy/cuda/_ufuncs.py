"""`vectorize` and `guvectorize`: a thread for each place in the broadcast arguments calls the user's function."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _types
from .._arrays.host_memory import overlap, unmasked
from .._arrays.views import broadcast, reshaped_steps, restride
from .._core import CudaArray, Kernel
from .._kernels.compiling import Options, make_kernel
from .._kernels.definition import Definition, Wrapper, definition_of, require_definition
from ._jit import DeviceFunction
from ._memory import device_array, is_cuda_array, on_stream, to_device
from ._reduce import total_of, vector_on_device

_OPTIONS = ("target", "fastmath", "nopython", "cache", "identity", "boundscheck", "writable_args")
_AXES = r"\(((?:\w+,)*\w*)\)"

Axes = tuple[str, ...]


class _Loop(NamedTuple):
    """The function under one of its signatures."""

    function: DeviceFunction
    dtypes: tuple[Any, ...]  # Of the inputs, then of the outputs.
    ranks: tuple[int, ...]


class UFunc(Wrapper):
    """Calls a function at each place in its broadcast arguments. In a kernel, it is that function.

    The results are device arrays if any argument is one, and otherwise NumPy's.
    """

    def __init__(
        self, function: Any, signatures: Sequence[Any], layout: str | None, fastmath: bool, target: str | None = None
    ) -> None:
        plain = require_definition(function, "guvectorize" if layout else "vectorize")._replace(numba=True)
        super().__init__(plain._replace(signatures=tuple(signatures)))
        self._recipe = DeviceFunction(plain), signatures, layout, fastmath, target
        self._target = target
        self.signature = layout
        count = plain.plain_function.__code__.co_argcount
        self._inputs, self._outputs = _parse_layout(layout or ",".join(["()"] * count) + "->()")
        self.nin, self.nout = len(self._inputs), len(self._outputs)
        self._loops = [self._declared_loop(plain, signature) for signature in signatures]
        self._options = Options(fastmath=fastmath)
        self._kernels: dict[str, Kernel] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return UFunc, self._recipe

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        if len(args) not in (self.nin, self.nin + self.nout):
            raise TypeError(
                f"`{self._name}`: this {'gufunc' if self.signature else 'ufunc'} accepts {_positional(self.nin)}, "
                f"or {_positional(self.nin + self.nout)} with its outputs. Got {_positional(len(args))}."
            )
        if out is not None and len(args) > self.nin:
            raise ValueError("cannot specify argument 'out' as both positional and keyword")
        given = list(args[self.nin :] or (out if isinstance(out, tuple) else [out] * self.nout))
        if len(given) != self.nout or (self.nout > 1 and out is not None and not isinstance(out, tuple)):
            raise ValueError(f"`out` must be a tuple of the {self.nout} outputs of `{self._name}`")
        with on_stream(stream):
            inputs = [_as_operand(argument) for argument in args[: self.nin]]
            # Numba's targets for the host give a gufunc the caller's own arrays, and "cuda" gives it copies.
            own = [isinstance(each, np.ndarray) and each.flags.writeable and self._target != "cuda" for each in args]
            results = self._compute(inputs, [None if each is None else _as_output(each) for each in given], own)
            stays = any(isinstance(operand, CudaArray) for operand in inputs)
            handed = [_hand_over(result, target, stays) for result, target in zip(results, given, strict=True)]
        return handed[0] if self.nout == 1 else tuple(handed)

    def reduce(self, arg: Any, stream: Any = 0) -> Any:
        """Combines the items of a one-dimensional array. The function must be associative."""
        if self.signature or self.nin != 2:
            raise TypeError(f"`reduce` needs a function of two numbers, which `{self._name}` is not")
        with on_stream(stream):
            items = vector_on_device(arg)
            if len(items) == 0:
                raise TypeError("`reduce` needs at least one item")
            loop = self._loop_for([items, items])
            return total_of(loop.function, items.astype(loop.dtypes[-1], copy=False), None)[0]

    @property
    def _name(self) -> str:
        return self._definition.function.__name__

    def _declared_loop(self, plain: Definition, signature: Any) -> _Loop:
        result, types = _core.parse_signature(signature)
        if not self.signature:
            types += (None if result is _types.void else result,)
        elif result is not None and result is not _types.void:
            raise TypeError(
                f"guvectorized functions cannot return values, but `{self._name}` specifies {result!r} return type; "
                "write `void`, and store the results in its last arguments"
            )
        ranks = tuple(each.ndim if isinstance(each, _types.ArrayType) else 0 for each in types)
        # One number may come in an array of one element, and as an output it must.
        least = [len(axes) for axes in self._inputs] + [max(len(axes), bool(self.signature)) for axes in self._outputs]
        if len(ranks) != len(least) or any(
            rank not in (low, low or bool(self.signature)) for rank, low in zip(ranks, least, strict=False)
        ):
            wanted = f"the layout {self.signature}" if self.signature else "a function of numbers"
            raise TypeError(f"the signature {signature!r} of `{self._name}` does not suit {wanted}")
        elements = (each._element if isinstance(each, _types.ArrayType) else each for each in types)
        dtypes = tuple(None if element is None else np.dtype(element) for element in elements)
        return _Loop(DeviceFunction(plain._replace(signatures=(signature,))), dtypes, ranks)

    def _loop_for(self, inputs: list[Any], outputs: Sequence[Any] = ()) -> _Loop:
        loop = self._best_loop(inputs) if self._loops else self._undeclared_loop(inputs, outputs)
        if loop.dtypes[-1] is not None:
            return loop
        samples = (np.zeros(1, dtype) for dtype in loop.dtypes[:-1])
        calls = ", ".join(f"x[{k}][0]" for k in range(self.nin))
        result = self._kernel(f"def note(f, x):\n    cp._note_type(f({calls}))\n")._noted_type(
            loop.function, tuple(samples)
        )
        return loop._replace(dtypes=(*loop.dtypes[:-1], np.dtype(result)))

    def _undeclared_loop(self, inputs: list[Any], outputs: Sequence[Any]) -> _Loop:
        dtypes, ranks = tuple(operand.dtype for operand in inputs), tuple(map(len, self._inputs))
        if not self.signature:
            return _Loop(self._recipe[0], (*dtypes, None), (*ranks, 0))
        if any(output is None for output in outputs):
            raise TypeError(f"`{self._name}` has no signature to give the types of its outputs, so pass them")
        dtypes += tuple(output.dtype for output in outputs)
        return _Loop(self._recipe[0], dtypes, ranks + tuple(len(axes) or 1 for axes in self._outputs))

    def _best_loop(self, inputs: list[Any]) -> _Loop:
        """The first that needs the least casting. Beside arrays, a single number takes any type of its kind."""
        has_arrays = any(operand.ndim for operand in inputs)
        beside_arrays = [("equiv", "safe"), ("equiv", "same_kind")] * has_arrays
        trials = [("equiv", "equiv"), *beside_arrays, ("safe", "safe"), ("safe", "same_kind")]
        for of_arrays, of_numbers in trials + [("same_kind", "same_kind")] * bool(self.signature):
            for loop in self._loops:
                if all(
                    _casts(operand, dtype, of_arrays if operand.ndim else of_numbers)
                    for operand, dtype in zip(inputs, loop.dtypes, strict=False)
                ):
                    return loop
        found = ", ".join(str(operand.dtype) for operand in inputs)
        raise TypeError(f"no signature of `{self._name}` takes ({found}); add one, or convert with `astype`")

    def _shapes(self, inputs: list[Any], outputs: list[Any]) -> tuple[tuple[int, ...], dict[str, int]]:
        """The shape that threads run over, and the extent of each named axis."""
        outer, extents = [], dict[str, int]()
        for place, (operand, axes) in enumerate(zip(inputs + outputs, self._inputs + self._outputs, strict=True)):
            if operand is None:
                continue
            depth = operand.ndim - len(axes)
            inner = zip(axes, operand.shape[depth:], strict=False)
            if depth < 0 or any(extents.setdefault(a, int(a) if a.isdigit() else n) != n for a, n in inner):
                raise ValueError(
                    f"argument {place + 1} of `{self._name}` has the shape {operand.shape}, which does not fit the "
                    f"layout {self.signature} with {extents}"
                )
            outer.append(operand.shape[:depth])
        return np.broadcast_shapes(*outer), extents

    def _compute(self, inputs: list[Any], given: list[Any], own: list[bool]) -> list[CudaArray]:
        loop = self._loop_for(inputs, given)
        outer, extents = self._shapes(inputs, given)
        outputs = []
        for target, axes, dtype in zip(given, self._outputs, loop.dtypes[self.nin :], strict=True):
            if unknown := [axis for axis in axes if axis not in extents and not axis.isdigit()]:
                raise ValueError(f"no input of `{self._name}` has the axis `{unknown[0]}`, so pass the output")
            outputs.append(_output_on_device(target, (*outer, *(extents.get(a) or _fixed(a) for a in axes)), dtype))

        operands, copies = [], {}
        layout = self._inputs + self._outputs
        for place, operand in enumerate(inputs + outputs):
            rank, named = loop.ranks[place], len(layout[place])
            if place < self.nin:
                operand = operand.astype(loop.dtypes[place], copy=False)
                if rank == operand.ndim == 0 and not isinstance(operand, CudaArray):
                    operands.append(operand[()])
                    continue
                source, operand = operand, to_device(operand)
                if rank and own[place] and source is inputs[place]:
                    copies[place] = source, operand
                if any(_would_spoil(output, operand, not self.signature) for output in outputs):
                    operand = operand.copy()
            operand = broadcast(operand, outer + operand.shape[operand.ndim - named :])
            operands.append(operand[..., None] if rank > named else operand)
        self._launch_and_copy_back(loop.function, outer, operands, copies)
        return outputs

    def _launch_and_copy_back(
        self, function: DeviceFunction, outer: tuple[int, ...], operands: list[Any], copies: dict[int, Any]
    ) -> None:
        """`copies` pairs each host input that may be changed with its copy on the device, by its place."""
        # A launch that would write a read-only array is refused, so the usual function costs no copy back.
        try:
            return self._launch(
                function, outer, [_core.read_only(x) if k in copies else x for k, x in enumerate(operands)]
            )
        except TypeError:
            if not copies:
                raise
        self._launch(function, outer, operands)
        fetched = [(source, copy.toHost()) for source, copy in copies.values()]
        # Inputs may share memory, so one that has not changed must not undo another.
        for source, values in [(old, new) for old, new in fetched if old.tobytes() != new.tobytes()]:
            if self._target is None:
                raise TypeError(
                    f"`{self._name}` stores to an input on the host, which `numba.guvectorize` changes and "
                    '`cuda.guvectorize` does not; give `target="cpu"` to change it, or `target="cuda"` to keep it'
                )
            source[...] = values

    def _launch(self, function: DeviceFunction, outer: tuple[int, ...], operands: list[Any]) -> None:
        count = math.prod(outer)
        if count == 0:
            return
        flat = [_flattened(each, len(outer)) if isinstance(each, CudaArray) else each for each in operands]
        operands, depth = (operands, len(outer)) if any(each is None for each in flat) else (flat, 1)
        names = [f"x{k}" for k in range(len(operands))]
        lines = [f"def each(f, {', '.join(names)}):", "i0 = idx"]
        lines += (f"i0, i{axis} = divmod(i0, {names[-1]}.shape[{axis}])" for axis in range(depth - 1, 0, -1))
        index = ", ".join(f"i{axis}" for axis in range(depth))
        items = [f"{n}[{index}]" if isinstance(x, CudaArray) else n for n, x in zip(names, operands, strict=True)]
        lines.append(f"f({', '.join(items)})" if self.signature else f"{items[-1]} = f({', '.join(items[:-1])})")
        self._kernel("\n    ".join(lines) + "\n")(count)(function, *operands)

    def _kernel(self, text: str) -> Kernel:
        if text not in self._kernels:
            imports = "import cudapy as cp\nfrom cudapy import cuda\n"
            self._kernels[text] = make_kernel(f"{imports}@cuda.jit\n{text}", self._options)
        return self._kernels[text]


def _parse_layout(layout: str) -> tuple[list[Axes], list[Axes]]:
    sides = "".join(layout.split()).split("->")
    if len(sides) != 2 or not all(re.fullmatch(f"{_AXES}(,{_AXES})*", side) for side in sides):
        raise ValueError(f'a layout names the axes of inputs and outputs, as "(m,n),(n)->(m)" does, not {layout!r}')
    inputs, outputs = ([tuple(re.findall(r"\w+", axes)) for axes in re.findall(_AXES, side)] for side in sides)
    return inputs, outputs


def _positional(count: int) -> str:
    return f"{count} positional argument{'' if count == 1 else 's'}"


def _fixed(axis: str) -> int:
    return int(axis) if axis.isdigit() else 0


def _as_operand(argument: Any) -> Any:
    return to_device(argument) if is_cuda_array(argument) else np.asarray(unmasked(argument, "an argument"))


def _as_output(target: Any) -> Any:
    if not is_cuda_array(target) and not isinstance(target, np.ndarray):
        raise TypeError(f"an output must be an array, not a `{type(target).__name__}`")
    return _as_operand(target)


def _casts(operand: Any, dtype: Any, casting: Any) -> bool:
    """Integers narrow only on the host, where their values can be seen to fit."""
    if casting != "same_kind" or operand.dtype.kind not in "iu" or dtype.kind not in "iu":
        return np.can_cast(operand.dtype, dtype, casting)
    if isinstance(operand, CudaArray):
        return np.can_cast(operand.dtype, dtype)
    return bool((operand.astype(dtype) == operand).all())


def _output_on_device(target: Any, shape: tuple[int, ...], dtype: Any) -> CudaArray:
    if target is None:
        return device_array(shape, dtype)
    if (1,) * (len(shape) - target.ndim) + target.shape != shape:
        raise ValueError(f"the output has the shape {target.shape}, but the result has {shape}")
    if not np.can_cast(dtype, target.dtype, "same_kind"):
        raise TypeError(f"the output holds {target.dtype}, which cannot take a result of {dtype}")
    return to_device(target.astype(dtype, copy=False)).reshape(shape)


def _would_spoil(output: CudaArray, source: CudaArray, is_elementwise: bool) -> bool:
    def places(array: CudaArray) -> tuple[Any, ...]:
        return array._address, array.shape, array.strides

    return overlap(output, source) and not (is_elementwise and places(output) == places(source))


def _flattened(array: CudaArray, depth: int) -> CudaArray | None:
    """With its first `depth` axes as one, if a view can have that."""
    count = math.prod(array.shape[:depth])
    steps = reshaped_steps(array.shape[:depth], array._steps[:depth], (count,))
    return None if steps is None else restride(array, (count, *array.shape[depth:]), steps + array._steps[depth:])


def _hand_over(result: CudaArray, target: Any, stays_on_device: bool) -> Any:
    if target is None:
        return result if stays_on_device else result.toHost()[()]
    place = _as_operand(target)
    if not isinstance(place, CudaArray) or place._address != result._address:
        place[...] = result if isinstance(place, CudaArray) else result.toHost()
    return place if isinstance(place, CudaArray) else target


def _decorator(signatures: Any, layout: str | None, options: dict[str, Any]) -> Callable[[Any], UFunc]:
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise TypeError(f"cudapy's ufuncs have no option `{unknown[0]}`; they take {', '.join(_OPTIONS)}")
    if options.get("writable_args"):
        raise TypeError("cudapy's ufuncs have no `writable_args`; make those arguments outputs")
    listed = signatures if isinstance(signatures, list) or signatures == () else [signatures]
    return lambda function: UFunc(function, listed, layout, bool(options.get("fastmath")), options.get("target"))


def vectorize(ftylist_or_function: Any = (), **options: Any) -> Any:
    """Makes a ufunc of a function of numbers, which computes as under `cuda.jit`.

    Use it bare, or give it a signature or a list of them. It runs on the current device, whatever `target` says.
    """
    if definition_of(ftylist_or_function):
        return _decorator((), None, options)(ftylist_or_function)
    return _decorator(ftylist_or_function, None, options)


def guvectorize(ftylist: Any, signature: str | None = None, **options: Any) -> Callable[[Any], UFunc]:
    """As `vectorize`, for a function of arrays that stores to its last ones. `signature` is a layout: "(n),()->(n)"."""
    return _decorator((), ftylist, options) if signature is None else _decorator(ftylist, signature, options)
