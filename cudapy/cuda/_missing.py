"""What Numba has and we lack, each with what to use in its place."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from .._public import lacking

# Loaded when they are first named.
_SUBMODULES = {
    "cuda": {
        **{
            name: f"cuda.{name}"
            for name in ("bf16", "cg", "cudadrv", "fp16", "kernels", "libdevice", "random", "types")
        },
        **{name: f"cuda.cudadrv.{name}" for name in ("devicearray", "devices", "driver")},
    },
    "cuda.kernels": {"transpose": "cuda.kernels.transpose"},
    "cuda.cudadrv": {name: f"cuda.cudadrv.{name}" for name in ("devicearray", "devices", "driver", "error")},
}

INSTEAD_OF_CORE = "catch `cp.CompileError` in the place of `TypingError`; cudapy gives no performance warnings"
_IN_PYTHON = "write the function in Python, as a device function"
_PICKLE = "pickle the array to send it to another process"
_OWN_POOL = "cudapy has its own pool of memory; `cuda.device_array` allocates, and `array.pointer()` is the address"
_OF_BOTH = {
    "config": "remove the setting; cudapy warns of neither small grids nor host arrays, and has `CUDAPY_*` variables",
    "core errors": INSTEAD_OF_CORE,
    "extending intrinsic": "write a plain function or a `@cp.struct`; Numba's own `overload` also works",
    "typeof": "use the value's `dtype`, or leave the signature out",
}
_REPLACEMENTS = {
    "numba": {
        **_OF_BOTH,
        "jit njit stencil cfunc objmode jitclass experimental typed get_num_threads set_num_threads": (
            "keep importing it from `numba` for the host's code; kernels can call functions under `numba.njit`"
        ),
        "prange": "write `range`, or keep importing it from `numba`",
        "literal_unroll": "loop over the tuple itself, or use `cuda.literal_unroll`",
        "carray farray": "pass the array itself",
        "NumbaPerformanceWarning NumbaWarning NumbaDeprecationWarning TypingError": INSTEAD_OF_CORE,
    },
    "cuda": {
        **_OF_BOTH,
        "fp8 is_fp8_supported": "use float16 or bfloat16",
        "declare_device CUSource PTXSource Cubin Fatbin LTOIR Archive Object LinkableCode": _IN_PYTHON,
        "compile compile_all compile_for_current_device compile_ptx compile_ptx_for_current_device nvvm": (
            "use `kernel.inspect(*args).ptx`"
        ),
        "open_ipc_array IpcHandle": _PICKLE,
        "set_memory_manager BaseCUDAMemoryManager HostOnlyCUDAMemoryManager MemoryPointer": _OWN_POOL,
        "KernelRuntimeError": "catch `cp.CudaPyError`",
        "simulator": 'run on the CPU with `CUDAPY_DEVICE=cpu` or `with cp.device("cpu"):`',
        "runtime": "cudapy needs no CUDA runtime; `cudapy.driver.get_version()` is the version of its compiler",
        "dispatcher compiler": "the class of kernels is `cp.Kernel`",
    },
    "types": {
        "UniTuple Tuple NamedTuple Optional optional Omitted": "leave the signature out, and types are inferred",
        "CPointer voidptr": "pass an array",
    },
    "cuda.cudadrv.driver": {
        "MemoryPointer AutoFreePointer MappedMemory PinnedMemory ManagedMemory device_pointer": _OWN_POOL,
        "host_to_device device_to_host device_to_device": "use `copy_to_device` or `copy_to_host`",
        "IpcHandle": _PICKLE,
        "Linker LinkerError Module Function launch_kernel": "use `cudapy.compiler.SourceModule` for CUDA C",
    },
    "cuda.cudadrv.devicearray": {
        "DeviceRecord from_record_like": "use an array of one record",
        "MappedNDArray ManagedNDArray": "`mapped_array` and `managed_array` give NumPy arrays",
    },
}
# For any other name of these.
_OTHERWISE = {
    "cuda.bf16": "use the operators and `math`, and round with `cp.bfloat16(x)`",
    "cuda.kernels": "it has `transpose`; reduce with `cuda.reduce`",
    "cuda.cg": "it has `this_grid().sync()`; in a block, use `cuda.syncthreads()`",
    "cuda.cudadrv": "use the functions of `cuda` itself, or `cudapy.driver`",
    "cuda.fp16": "use the operators and `math`, and round with `cp.float16(x)`",
    "cuda.libdevice": "it has no directed rounding of floats; use the operators and `math`",
}


def refuse_if_known(module: str, name: str) -> None:
    """`module` is Numba's, without the `numba.` in front."""
    known = (fix for names, fix in _REPLACEMENTS.get(module, {}).items() if name in names.split())
    fix = next(known, _OTHERWISE.get(".".join(module.split(".")[:2])))
    if fix and not name.startswith("_"):
        raise lacking(f"cudapy does not have Numba's `{module}.{name}`; {fix}")


def getattr_of(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`."""

    def find(name: str) -> Any:
        if name in _SUBMODULES.get(module, ()):
            return importlib.import_module(f"cudapy.{_SUBMODULES[module][name]}")
        refuse_if_known(module, name)
        raise AttributeError(f"module 'cudapy.{module}' has no attribute {name!r}")

    return find
