"""The members that a `Kernel` has from Numba's dispatcher."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _core
from .._arrays.views import as_integers
from .._core import Kernel
from .._kernels.compiling import make_kernel
from .._types import ArrayType

Types = tuple[Any, ...]

_REGISTERS_OF_BLOCK = 64 << 10
_INSTEAD_OF = {
    "inspect_llvm inspect_types": "use `inspect(*args).cuda`",
    "inspect_sass inspect_sass_cfg inspect_lto_ptx": "use `inspect(*args).ptx`, or a profiler",
    "extensions": "convert the arguments before the launch",
    "stats": "use `cp.cache_info()`",
}


class Resources(NamedTuple):
    ptx: str
    registers: int
    local_bytes: int
    shared_bytes: int
    constant_bytes: int


class Overload:
    """A kernel for one set of types. Its figures are those of the plain form, which serves any strides."""

    def __init__(self, kernel: Kernel, types: Types) -> None:
        self._kernel, self.argument_types = kernel, types

    def _ask(self, question: Callable[..., Any], *more: int) -> Any:
        if self.argument_types not in _core.specialisations(self._kernel):
            definition, options, _ = self._kernel._recipe
            self._kernel = make_kernel(definition._replace(signatures=(self.argument_types,), numba=True), options)
            _core.check_if_typed(self._kernel)
        return question(self._kernel, _core.specialisations(self._kernel).index(self.argument_types), *more)

    @functools.cached_property
    def resources(self) -> Resources:
        return Resources(*self._ask(_core.resources))

    @property
    def cooperative(self) -> bool:
        """Whether it has a barrier across the grid."""
        return bool(self._ask(_core.syncs_grid))

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        """The most blocks of that size that can wait for one another on the current device."""
        return int(self._ask(_core.resident_blocks, math.prod(as_integers((blockdim,))), dynsmemsize))

    def _most_threads(self) -> int:
        # A warp's registers come in lots of 256, from one of four equal banks.
        warps = _REGISTERS_OF_BLOCK // 4 // (math.ceil(self.resources.registers / 8) * 256) * 4
        return min(32 * warps, self._kernel._recipe[1].max_block_threads or 1024, 1024)


_FIGURES: dict[str, Callable[[Overload], Any]] = {
    "get_regs_per_thread": lambda overload: overload.resources.registers,
    "get_local_mem_per_thread": lambda overload: overload.resources.local_bytes,
    "get_shared_mem_per_block": lambda overload: overload.resources.shared_bytes,
    "get_const_mem_size": lambda overload: overload.resources.constant_bytes,
    "get_max_threads_per_block": Overload._most_threads,
    "inspect_asm": lambda overload: overload.resources.ptx,
}


def _overloads(kernel: Kernel) -> dict[Types, Overload]:
    definition = kernel._definition
    if definition and definition.numba and definition.signatures:
        known = [_core.parse_signature(signature)[1] for signature in definition.signatures]
    else:
        known = _core.specialisations(kernel)[::-1]
    found: dict[Types, Overload] = vars(kernel).setdefault("_overloads", {})
    found.update({types: Overload(kernel, types) for types in known if types not in found})
    return found


def _compile(kernel: Kernel, sig: Any) -> Overload:
    types = _core.parse_signature(sig)[1]
    overload = _overloads(kernel).get(types) or Overload(kernel, types)
    overload._ask(_core.syncs_grid)  # Checks it now.
    return _overloads(kernel).setdefault(types, overload)


def _is_specialized(kernel: Kernel) -> bool:
    definition = kernel._definition
    return "_is_specialized" in vars(kernel) or bool(definition and len(definition.signatures) == 1)


def _specialize(kernel: Kernel, *args: Any) -> Kernel:
    are_types = any(isinstance(argument, ArrayType) for argument in args)  # In the place of values.
    if _is_specialized(kernel):
        if are_types and _core.parse_signature(args)[1] not in _overloads(kernel):
            raise RuntimeError(f"Dispatcher already specialized for {next(iter(_overloads(kernel)))}, and not {args}")
        return kernel
    definition, options, _ = kernel._recipe
    if are_types:
        made = make_kernel(definition._replace(signatures=(args,), numba=True), options)
        _core.check_if_typed(made)
    else:
        made = make_kernel(*kernel._recipe)
        made._noted_type(*args)
    vars(made)["_is_specialized"] = True
    found: Kernel = vars(kernel).setdefault("specializations", {}).setdefault(_core.specialisations(made)[0], made)
    return found


def _figure(kernel: Kernel, name: str, signature: Any = None) -> Any:
    if signature is not None:
        return _FIGURES[name](_compile(kernel, signature))
    figures = {types: _FIGURES[name](overload) for types, overload in _overloads(kernel).items()}
    return next(iter(figures.values())) if _is_specialized(kernel) and name != "inspect_asm" else figures


_MEMBERS: dict[str, Callable[[Kernel], Any]] = {
    "overloads": _overloads,
    "signatures": lambda kernel: list(_overloads(kernel)),
    "specialized": _is_specialized,
    "specializations": lambda kernel: {},
    "specialize": lambda kernel: functools.partial(_specialize, kernel),
    "compile": lambda kernel: functools.partial(_compile, kernel),
}


def numba_member(kernel: Kernel, name: str) -> Any:
    """For an attribute that the native class lacks."""
    if name in _FIGURES:
        return functools.partial(_figure, kernel, name)
    if name in _MEMBERS:
        return _MEMBERS[name](kernel)
    fix = "".join(f"; {fix}" for names, fix in _INSTEAD_OF.items() if name in names.split())
    raise AttributeError(f"a cudapy Kernel has no attribute {name!r}{fix}", name=name, obj=kernel)
