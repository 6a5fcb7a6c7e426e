"""What the names that only kernels can use mean in the interpreter."""

from __future__ import annotations

import functools
import math
import operator
import re
import sys
from collections.abc import Callable
from fractions import Fraction
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from .. import _types
from .records import with_fields
from .threads import LANES, Launch

_ALL_LANES = 0xFFFFFFFF

_ATOMICS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and_": operator.and_,
    "or_": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
    "nanmin": np.fmin,
    "nanmax": np.fmax,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
    "exch": lambda old, value: value,
    "cas": lambda old, expected, value: value if old == expected else old,
}


def _dtype(kind: Any) -> Any:
    found: Any = _types.as_type(kind, c_builtins=False)
    return found.dtype if isinstance(found, _types.ScalarType) else found if found is not None else np.dtype(kind)


def _bits(number: Any) -> str:
    width = 32 if isinstance(number, np.integer) and number.itemsize <= 4 else 64
    return format(int(number) % (1 << width), f"0{width}b")


def _reversed_bits(number: Any) -> Any:
    kind = np.int64 if isinstance(number, int) else type(number)
    return np.uint64(int(_bits(number)[::-1], 2)).astype(kind)


def _fma(a: Any, b: Any, c: Any) -> Any:
    rounded = a * b + c
    if not math.isfinite(rounded):
        return rounded
    return type(rounded)(Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c)))


def refusal(name: str) -> str:
    return f"`in_python` has no `{name}`; to step through the kernel, write that part in plain Python"


def _kernels_math() -> ModuleType:
    """Python's `math`, with the float32 forms and those of CUDA's functions that are simple to write."""

    def single(function: Callable[..., Any], *args: Any) -> Any:
        result = function(*(np.float32(each) if isinstance(each, float) else each for each in args))
        return np.float32(result) if isinstance(result, float) else result

    def refuse(name: str) -> NoReturn:
        raise AttributeError(refusal(f"math.{name}"))

    members: dict[str, Any] = {
        **{name: getattr(np, name) for name in ("fmax", "fmin", "rint", "signbit")},
        "exp10": lambda x: 10.0**x,
        "fdivide": operator.truediv,
        "fma": _fma,
        "nearbyint": np.rint,
        "rcbrt": lambda x: 1 / np.cbrt(x),
        "rsqrt": lambda x: 1 / np.sqrt(x),
        "tgamma": math.gamma,
        **vars(math),
    }
    # These give floats, where the plain forms give ints.
    plain = members | {"ceil": np.ceil, "floor": np.floor, "trunc": np.trunc}
    singles = {f"{name}f": functools.partial(single, each) for name, each in plain.items() if callable(each)}
    module = ModuleType("math")
    vars(module).update(singles | members, __getattr__=refuse)
    return module


MATH = _kernels_math()


def _vector(part: str, count: int, *values: Any) -> Any:
    parts = [each for value in values for each in (value.item() if isinstance(value, np.void) else [value])]
    vector = np.array(tuple(np.asarray(each).astype(part) for each in parts), [(axis, part) for axis in "xyzw"[:count]])
    return with_fields(vector)[()]


def _mask_of(tests: dict[int, Any]) -> int:
    return sum(1 << lane for lane, test in tests.items() if test)


class Intrinsics:
    """`value_of` takes a dotted name without its `cuda.` or `cudapy.`."""

    def __init__(self, launch: Launch, shared_bytes: int) -> None:
        self._launch, self._shared_bytes = launch, shared_bytes
        self._varying: dict[str, Callable[[], Any]] = {
            "idx": lambda: launch.running.in_launch.x,
            "idy": lambda: launch.running.in_launch.y,
            "idz": lambda: launch.running.in_launch.z,
            "threadIdx": lambda: launch.running.in_block,
            "blockIdx": lambda: launch.running.block.index,
            "laneid": lambda: self._lane,
        }
        self._fixed: dict[str, Any] = {
            "blockDim": launch.block_dim,
            "gridDim": launch.grid_dim,
            "warpSize": LANES,
            "warpsize": LANES,
            "grid": lambda ndim: launch.running.in_launch[0] if ndim == 1 else launch.running.in_launch[:ndim],
            "gridsize": lambda ndim: launch.threads[0] if ndim == 1 else launch.threads[:ndim],
            "shared.array": self._shared_array,
            "local.array": lambda shape, dtype: with_fields(np.zeros(shape, _dtype(dtype))),
            "const.array_like": lambda array: array,
            **{f"atomic.{name}": functools.partial(self._atomic, rule) for name, rule in _ATOMICS.items()},
            "atomic.compare_and_swap": lambda array, old, value: self._atomic(_ATOMICS["cas"], array, 0, old, value),
            "syncthreads": self._barrier,
            "syncthreads_count": lambda test: sum(self._block_votes(test)),
            "syncthreads_and": lambda test: int(all(self._block_votes(test))),
            "syncthreads_or": lambda test: int(any(self._block_votes(test))),
            **dict.fromkeys(("threadfence", "threadfence_block", "threadfence_system", "nanosleep"), self._pause),
            **self._warp_operations(),
            "popc": lambda x: _bits(x).count("1"),
            "clz": lambda x: (_bits(x) + "1").index("1"),
            "ffs": lambda x: _bits(x)[::-1].find("1") + 1,
            "brev": _reversed_bits,
            "fma": _fma,
            "cbrt": np.cbrt,
            "selp": lambda test, a, b: a if test else b,
        }

    def varies(self, name: str) -> bool:
        return name.partition(".")[0] in self._varying

    def value_of(self, name: str) -> Any:
        """Raises KeyError for a name that has none, such as `atomic`."""
        if name in self._varying:
            return self._varying[name]()
        if vector := re.fullmatch(r"(\w+\d)x(\d)", name):
            return functools.partial(_vector, vector[1], int(vector[2]))
        whole, _, axis = name.rpartition(".")
        return getattr(self.value_of(whole), axis) if axis in ("x", "y", "z") else self._fixed[name]

    @property
    def _lane(self) -> int:
        return self._launch.running.number % LANES

    def _shared_array(self, shape: Any, dtype: Any) -> Any:
        arrays, element = self._launch.running.block.shared_arrays, _dtype(dtype)
        if shape in (0, (0,)):
            memory = arrays.setdefault(None, np.zeros(self._shared_bytes, np.uint8))
            return with_fields(memory[: len(memory) - len(memory) % element.itemsize].view(element))
        caller = sys._getframe(1)
        key = caller.f_code, caller.f_lasti, shape, element
        if key not in arrays:
            arrays[key] = with_fields(np.zeros(shape, element))
        return arrays[key]

    def _pause(self, nanoseconds: int = 0) -> None:
        self._launch.running.block.let_others_run()

    def _atomic(self, rule: Callable[..., Any], array: Any, index: Any, *values: Any) -> Any:
        self._pause()
        if isinstance(index, tuple) and len(index) == 1:  # Which a list does not take.
            (index,) = index
        old = array[index]
        if isinstance(old, np.generic):
            values = tuple(np.asarray(value).astype(old.dtype)[()] for value in values)
        with np.errstate(over="ignore"):
            array[index] = rule(old, *values)
        return old

    def _barrier(self) -> None:
        self._block_votes(False)

    def _block_votes(self, test: Any) -> list[bool]:
        return list(self._launch.running.block.meet("barrier", None, bool(test)).values())

    def _lanes_values(self, mask: int, value: Any = None) -> dict[int, Any]:
        thread = self._launch.running
        first, lanes = thread.number - self._lane, int(mask) & _ALL_LANES
        members = [first + lane for lane in range(LANES) if lanes >> lane & 1]
        return {number - first: each for number, each in thread.block.meet((first, lanes), members, value).items()}

    def _warp_operations(self) -> dict[str, Callable[..., Any]]:
        def shuffle(source: Callable[[int], int]) -> Callable[[int, Any, int], Any]:
            return lambda mask, value, amount: self._lanes_values(mask, value).get(source(int(amount)), value)

        def syncwarp(mask: int = _ALL_LANES) -> None:
            self._lanes_values(mask)

        def match_any(mask: int, value: Any) -> int:
            return _mask_of({lane: each == value for lane, each in self._lanes_values(mask, value).items()})

        def match_all(mask: int, value: Any) -> tuple[int, bool]:
            agree = len(set(self._lanes_values(mask, value).values())) == 1
            return mask if agree else 0, agree

        return {
            "syncwarp": syncwarp,
            "shfl_sync": shuffle(lambda lane: lane % LANES),
            "shfl_up_sync": shuffle(lambda delta: self._lane - delta),
            "shfl_down_sync": shuffle(lambda delta: self._lane + delta),
            "shfl_xor_sync": shuffle(lambda bits: self._lane ^ bits),
            "ballot_sync": lambda mask, test: _mask_of(self._lanes_values(mask, test)),
            "any_sync": lambda mask, test: any(self._lanes_values(mask, test).values()),
            "all_sync": lambda mask, test: all(self._lanes_values(mask, test).values()),
            "eq_sync": lambda mask, test: len(set(self._lanes_values(mask, bool(test)).values())) == 1,
            "match_any_sync": match_any,
            "match_all_sync": match_all,
            "activemask": lambda: 1 << self._lane,  # Each thread runs by itself, as it may on a GPU.
            "lanemask_lt": lambda: (1 << self._lane) - 1,
        }
