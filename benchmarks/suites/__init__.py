"""The suites. Each measures its items one at a time, and gives a record of figures for each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from kernels.cases import GROUPS, PLAIN
from kernels.jobs import JOBS
from suites import (
    applications,
    command,
    compiling,
    cpu,
    debugging,
    expert,
    functions,
    gradients,
    interop,
    launch,
    memory,
    middle,
    operators,
    primitives,
    sizes,
    small_arrays,
    startup,
    throughput,
    varied,
)


@dataclass(frozen=True)
class Suite:
    items: Iterable[str]
    measure: Callable  # (item, options) -> record
    on_gpu: bool = True
    fresh_process: bool = False  # For each item.
    needs: str | None = None  # A package without which the suite is skipped.


SUITES = {
    **{group: Suite(list(cases), partial(throughput.measure, group)) for group, cases in GROUPS.items()},
    **{suite: Suite(list(names), expert.measure, needs="torch") for suite, names in JOBS.items()},
    "gradients": Suite(gradients.ITEMS, gradients.measure, needs="torch"),
    "middle": Suite(middle.ITEMS, middle.measure),
    "varied": Suite(list(varied.PROGRAMS), varied.measure),
    "primitives": Suite(primitives.ITEMS, primitives.measure),
    "functions": Suite(list(functions.ITEMS), functions.measure),
    "small_arrays": Suite(list(small_arrays.ITEMS), small_arrays.measure),
    "launch": Suite(list(PLAIN), launch.measure),
    "operators": Suite(list(operators.ITEMS), operators.measure),
    "first_call": Suite(["small_saxpy", *PLAIN], compiling.first_call, fresh_process=True),
    "startup": Suite(["saxpy"], startup.measure),
    "memory": Suite(["launches", "arrays"], memory.measure),
    "interop": Suite(["torch_launch", "graph", "to_device", "to_host"], interop.measure),
    "command": Suite(command.ITEMS, command.measure),
    "applications": Suite(list(applications.ITEMS), applications.measure),
    "sizes": Suite(sizes.ITEMS, sizes.measure),
    "cpu": Suite(["saxpy", "mandelbrot"], cpu.measure, on_gpu=False),
    "debugging": Suite(debugging.ITEMS, debugging.measure),
    "standing_check": Suite(list(debugging.SHARED), debugging.measure_standing_check, on_gpu=False),
    "compile": Suite(["saxpy", "1000", "10000"], compiling.translation, on_gpu=False, fresh_process=True),
}
