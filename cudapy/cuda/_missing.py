"""What `numba.cuda` has and we lack, each with what to use in its place."""

from __future__ import annotations

import importlib
import sys
from types import SimpleNamespace
from typing import Any

from .._core import CudaArray

_VECTOR_TYPES = [
    f"{name}x{count}"
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64")
    for count in range(1, 5)
]
_VECTOR_ALIASES = [
    f"{name}{count}"
    for name in ("char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "float", "double")
    for count in range(1, 5)
]

_REPLACEMENTS = {
    "cg": "end the kernel and launch another where the whole grid must wait",
    "libdevice": "CUDA's math functions are in `math` under their C names, as in `math.rsqrt`",
    "fp16 is_float16_supported": "float16 arrays work on every device, with the ordinary operators and `math`",
    "bf16 is_bfloat16_supported": "`cp.bfloat16` arrays work on every device, with the ordinary operators and `math`",
    "is_fp8_supported": "use float16 or bfloat16",
    "ldca ldcg ldcs ldlu ldcv stcg stcs stwb stwt": "index the array; cudapy chooses the loads and stores",
    " ".join(_VECTOR_TYPES + _VECTOR_ALIASES): "use a tuple or a `@cp.struct`",
    "declare_device CUSource PTXSource Cubin Fatbin LTOIR Archive Object LinkableCode": "write the function in Python",
    "compile compile_for_current_device compile_ptx compile_ptx_for_current_device": "use `kernel.inspect(*args).ptx`",
    "In Out InOut": "pass the array itself, which is copied back only if the kernel can write it",
    "per_thread_default_stream": "make a `cuda.stream()` in each thread",
    "open_ipc_array IpcHandle": "pickle the array to send it to another process",
    "profiling profile_start profile_stop": "profile the whole program, or time a part with `cuda.event()`",
    "set_memory_manager BaseCUDAMemoryManager HostOnlyCUDAMemoryManager": "cudapy has its own pool of memory",
    "require_context": "leave it out, since a device starts when it is first used",
    "CudaSupportError cuda_error": "catch `cp.CudaError`",
    "KernelRuntimeError": "catch `cp.CudaPyError`",
    "literal_unroll": "loop over the tuple itself",
    "simulator": 'run on the CPU with `CUDAPY_DEVICE=cpu` or `with cp.device("cpu"):`',
    "driver devices runtime nvvm": "use `cuda.gpus` for devices, and `cp.CudaArray` as the class of arrays",
}


def find(name: str) -> Any:
    """The `__getattr__` of the `cuda` module."""
    if name == "random":
        return importlib.import_module(f"{__package__}.random")
    if name in ("devicearray", "cudadrv"):  # Programs name the class of arrays by either path.
        devicearray = SimpleNamespace(DeviceNDArray=CudaArray)
        return devicearray if name == "devicearray" else SimpleNamespace(devicearray=devicearray)
    for names, replacement in _REPLACEMENTS.items():
        if name in names.split():
            # `from ... import` would drop the text of an AttributeError.
            error = ImportError if sys._getframe(1).f_code.co_name == "_handle_fromlist" else AttributeError
            raise error(f"cudapy does not have Numba's `cuda.{name}`; {replacement}")
    raise AttributeError(f"module {__package__!r} has no attribute {name!r}")
