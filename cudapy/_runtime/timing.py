"""Timing on the device."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from .devices import synchronize
from .streams import Event

_BATCH_MS = 2.0  # Long enough to hide the cost of the two events.
_MAX_BATCH_CALLS = 1000


class Timing(NamedTuple):
    """Milliseconds for one call. `float(timing)` is the median."""

    median_ms: float
    min_ms: float
    max_ms: float
    calls: int

    def __float__(self) -> float:
        return self.median_ms

    def __repr__(self) -> str:
        return f"<{self.median_ms:.4g} ms a call, from {self.min_ms:.4g} to {self.max_ms:.4g}, in {self.calls} calls>"


def _mean_ms(function: Callable[[], object], calls: int) -> float:
    with Event() as timer:
        for _ in range(calls):
            function()
    return timer.elapsed_time() / calls


def benchmark(function: Callable[[], object], *, repeat: int = 9, warmup: int = 2) -> Timing:
    """Times the work that `function()` queues on the current stream, by the device's own clock.

    The first `warmup` calls, which compile, are not timed. Each of the `repeat` measurements is of one call, or the
    mean of a batch of quick ones. The result has `median_ms`, `min_ms`, `max_ms` and the number of timed `calls`.
    """
    if not callable(function):
        raise TypeError(f"benchmark takes a function, such as `lambda: kernel(n)(a)`, not {type(function).__name__!r}")
    if operator.index(repeat) < 1 or operator.index(warmup) < 0:
        raise ValueError(f"repeat must be at least 1 and warmup at least 0, not {repeat} and {warmup}")
    for _ in range(warmup):
        function()
    synchronize()
    first_ms = _mean_ms(function, 1)
    batch = max(1, int(_BATCH_MS / max(first_ms, _BATCH_MS / _MAX_BATCH_CALLS)))
    times = [first_ms] if batch == 1 else []
    times = sorted(times + [_mean_ms(function, batch) for _ in range(repeat - len(times))])
    return Timing((times[repeat // 2] + times[(repeat - 1) // 2]) / 2, times[0], times[-1], repeat * batch)
