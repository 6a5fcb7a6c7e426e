"""PyCUDA's enumerations, with CUDA's numbers. Flags are hints, which change no result."""

from __future__ import annotations

import enum
from typing import Any

from ..cuda import _attributes


class _Named(enum.IntEnum):
    def __str__(self) -> str:
        return self.name

    def __format__(self, spec: str) -> str:
        return format(int(self) if spec[-1:] in set("dxXob") else self.name, spec)


def _enumeration(name: str, **values: int) -> Any:
    make: Any = _Named
    return make(name, values, module="cudapy.driver")


device_attribute = _enumeration("device_attribute", **_attributes.NUMBERS)
function_attribute = _enumeration(
    "function_attribute",
    MAX_THREADS_PER_BLOCK=0,
    SHARED_SIZE_BYTES=1,
    LOCAL_SIZE_BYTES=3,
    NUM_REGS=4,
    MAX_DYNAMIC_SHARED_SIZE_BYTES=8,
    PREFERRED_SHARED_MEMORY_CARVEOUT=9,
)
limit = _enumeration("limit", STACK_SIZE=0, PRINTF_FIFO_SIZE=1, MALLOC_HEAP_SIZE=2)
compute_mode = _enumeration("compute_mode", DEFAULT=0, PROHIBITED=2, EXCLUSIVE_PROCESS=3)
ctx_flags = _enumeration(
    "ctx_flags",
    SCHED_AUTO=0,
    SCHED_SPIN=1,
    SCHED_YIELD=2,
    SCHED_BLOCKING_SYNC=4,
    BLOCKING_SYNC=4,
    MAP_HOST=8,
    LMEM_RESIZE_TO_MAX=16,
)
event_flags = _enumeration("event_flags", DEFAULT=0, BLOCKING_SYNC=1, DISABLE_TIMING=2)
func_cache = _enumeration("func_cache", PREFER_NONE=0, PREFER_SHARED=1, PREFER_L1=2, PREFER_EQUAL=3)
shared_config = _enumeration("shared_config", DEFAULT_BANK_SIZE=0, FOUR_BYTE_BANK_SIZE=1, EIGHT_BYTE_BANK_SIZE=2)
host_alloc_flags = _enumeration("host_alloc_flags", PORTABLE=1, DEVICEMAP=2, WRITECOMBINED=4)
mem_host_register_flags = _enumeration("mem_host_register_flags", PORTABLE=1, DEVICEMAP=2)
mem_attach_flags = _enumeration("mem_attach_flags", GLOBAL=1, HOST=2, SINGLE=4)
