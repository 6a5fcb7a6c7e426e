"""`cuda.jit`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from .. import _core
from .._kernels.compiling import Options, make_kernel
from .._kernels.definition import Definition, Wrapper, definition_of, require_definition

# Numba's options that change nothing here.
_IGNORED = ("forceinline", "lto", "boundscheck", "shared_memory_carveout")
_INSTEAD_OF = {
    "link": "write the linked functions in Python, as device functions",
    "extensions": "convert the arguments before the launch",
    "abi": "write the caller in Python too",
}


class DeviceFunction(Wrapper):
    """A helper for kernels. `py_func` is the Python function."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self.py_func: Callable[..., Any] = definition.function

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        name = self._definition.function.__name__
        raise TypeError(f"`{name}` is a device function: call it from a kernel, or call `{name}.py_func` on the host")

    def __getitem__(self, configuration: object) -> NoReturn:
        name = self._definition.function.__name__
        raise TypeError(f"`{name}` is a device function, which cannot be launched: remove `device=True`")


def _most_threads(launch_bounds: int | tuple[int, ...] | None) -> int:
    """The other bounds, on the blocks of a multiprocessor and of a cluster, are only hints."""
    if launch_bounds is None:
        return 0
    bounds = launch_bounds if isinstance(launch_bounds, tuple | list) else (launch_bounds,)
    if len(bounds) > 3:
        raise ValueError(f"Got {len(bounds)} launch bounds: {bounds!r}, but `launch_bounds` takes up to three")
    if min(map(operator.index, bounds), default=0) < 1:
        raise ValueError(f"launch_bounds is a positive int or a tuple of up to three, not {launch_bounds!r}")
    return operator.index(bounds[0])


def _check_carveout(share: int | str | None) -> None:
    """It is only a hint, but a mistake in it is still a mistake."""
    if isinstance(share, str):
        if share.lower() not in ("default", "maxl1", "maxshared"):
            raise ValueError(f'Invalid carveout value {share!r}: give a percentage, "default", "MaxL1" or "MaxShared"')
    elif share is not None and not -1 <= operator.index(share) <= 100:
        raise ValueError(f"shared_memory_carveout must be between -1 and 100, but is {share}")


def jit(
    func_or_sig: Any = None,
    device: bool = False,
    inline: bool | str = False,
    *,
    fastmath: bool = False,
    debug: bool | None = None,
    lineinfo: bool = False,
    opt: bool | None = None,
    cache: bool = False,
    max_registers: int | None = None,
    launch_bounds: int | tuple[int, ...] | None = None,
    checked: bool = True,
    reorder: bool = False,
    **others: Any,
) -> Any:
    """Makes a kernel, or with `device=True` a helper, that keeps Numba's rules for floats and captured arrays.

    Use it bare, or give it a signature (text or type objects) or a list of them. `debug` makes each launch wait, and so
    raise its own exception; it and `lineinfo` let profilers show Python's lines. `launch_bounds` is the most threads in
    a block. `inline`, `opt` and `cache` are accepted and change nothing. `checked=False` removes the checks of indices
    and divisions, and `reorder` is as for `cp.compile`.
    """
    for name, value in others.items():
        if name not in _IGNORED and (value or name not in _INSTEAD_OF):
            fix = _INSTEAD_OF.get(name, "check its spelling")
            raise TypeError(f"cudapy's cuda.jit has no option `{name}`: {fix}")
    _check_carveout(others.get("shared_memory_carveout"))
    if max_registers is not None and not 0 <= operator.index(max_registers) <= 255:
        raise ValueError(f"max_registers must be at most 255, and not negative, but is {max_registers}")
    options = Options(
        checked,
        bool(fastmath),
        lineinfo=bool(lineinfo or debug),
        max_registers=max_registers or 0,
        reorder=reorder,
        waits=bool(debug),
        max_block_threads=_most_threads(launch_bounds),
    )

    def decorate(function: object, signatures: tuple[object, ...] = ()) -> Any:
        definition = require_definition(function, "cuda.jit")._replace(signatures=signatures, numba=True)
        _core.check_signatures(definition)
        return DeviceFunction(definition) if device else make_kernel(definition, options)

    if func_or_sig is None:
        return decorate
    if definition_of(func_or_sig):
        return decorate(func_or_sig)
    given = tuple(func_or_sig) if isinstance(func_or_sig, list) else (func_or_sig,)
    return lambda function: decorate(function, given)
