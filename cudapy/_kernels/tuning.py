"""The Python half of `Kernel.tune`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _core


class Trial(NamedTuple):
    schedule: str
    milliseconds: float
    kept: bool


class Tuning(tuple[Trial, ...]):
    """The schedules that `tune` timed, the optimiser's own choice first. It prints as a table."""

    __slots__ = ()

    def __repr__(self) -> str:
        if not self:
            return "nothing was timed: this launch has only one schedule, which `inspect(...).report` describes"
        width = max(len(trial.schedule) for trial in self)
        lines = [f"{'schedule':{width}}  {'ms':>9}"]
        for trial in sorted(self, key=lambda each: each.milliseconds):
            notes = ["the default"] * (trial is self[0]) + ["kept"] * trial.kept
            lines.append(f"{trial.schedule:{width}}  {trial.milliseconds:9.4f}  {', '.join(notes)}".rstrip())
        return "\n".join(lines)


def tuner_of(launcher: object) -> Callable[..., Tuning]:
    def tune(*args: Any, **kwargs: Any) -> Tuning:
        return Tuning(Trial(*row) for row in _core.tune(launcher, (*args, *kwargs.values()), tuple(kwargs)))

    return tune
