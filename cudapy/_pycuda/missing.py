"""What PyCUDA has and we lack, each with what to use in its place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from .._public import lacking

TEXTURES = "CUDA 12 has no texture references; pass the array as a `const __restrict__` pointer, and index it"
_LINKING = "give all the source to one `SourceModule`, and launch each kernel from the host"
_OWN_KERNEL = "use an `ElementwiseKernel` or a `ReductionKernel`, or NumPy's functions on the arrays"

# By the module or class that lacks them.
_REPLACEMENTS = {
    "driver": {
        "Array ArrayDescriptor ArrayDescriptor3D TextureReference SurfaceReference array_format array3d_flags "
        "address_mode filter_mode TRSF_NORMALIZED_COORDINATES TRSF_READ_AS_INTEGER TRSA_OVERRIDE_FORMAT "
        "dtype_to_array_format matrix_to_array matrix_to_texref np_to_array gpuarray_to_array bind_array_to_texref "
        "make_multichannel_2d_array memcpy_dtoa memcpy_atod memcpy_htoa memcpy_atoh memcpy_atoa": TEXTURES,
        "Memcpy2D Memcpy3D Memcpy3DPeer memset_d2d8 memset_d2d16 memset_d2d32 memset_d2d8_async memset_d2d16_async "
        "memset_d2d32_async": "assign to a slice of a `gpuarray`, as in `a[:rows, :columns] = b`",
        "Module module_from_file module_from_buffer jit_option jit_target jit_input_type Linker": _LINKING,
        "IPCMemoryHandle mem_get_ipc_handle ipc_mem_flags": "pickle the array to send it to another process",
        "start_profiler stop_profiler initialize_profiler": "profile the whole program, or time a part with `Event`",
        "ManagedAllocation": "`managed_empty` gives a NumPy array that kernels take as it is",
    },
    "compiler": {
        "DynamicModule DynamicSourceModule compile compile_plain CudaModule": _LINKING,
        "get_nvcc_version": "cudapy compiles with NVRTC, whose version is `driver.get_version()`",
    },
    "gpuarray": {"multi_take multi_put multi_take_put": "index each array, as in `out[places] = a[indices]`"},
    "curandom": {
        "Sobol32RandomNumberGenerator Sobol64RandomNumberGenerator ScrambledSobol32RandomNumberGenerator "
        "ScrambledSobol64RandomNumberGenerator generate_direction_vectors direction_vector_set "
        "generate_scramble_constants32 generate_scramble_constants64": "copy the points of `scipy.stats.qmc.Sobol` "
        "with `gpuarray.to_gpu`",
    },
    "elementwise": {"get_elwise_module get_elwise_kernel get_linear_combination_kernel": _OWN_KERNEL},
    "reduction": {"get_sum_kernel get_dot_kernel get_minmax_kernel get_reduction_module": _OWN_KERNEL},
    "tools": {
        "DebugMemoryPool": "use `DeviceMemoryPool`, and watch `driver.mem_get_info()`",
        "OccupancyRecord": "a function's `max_threads_per_block` and `num_regs` give its limits",
    },
    "SourceModule": {"get_texref get_surfref": TEXTURES},
    "Function": {"param_set_texref": TEXTURES, "set_block_shape launch launch_grid": "call it with `block=`, `grid=`"},
    "DeviceAllocation": {"as_buffer": "copy it with `from_device`, or use `managed_empty`"},
    "RandomNumberGenerator": {
        "state generators_per_block block_count call_skip_ahead call_skip_ahead_array call_skip_ahead_sequence": (
            "it has no state on the device; in a Python kernel, use `cp.random.generator(seed, idx)`"
        )
    },
}


def refuse(owner: str, name: str) -> NoReturn:
    """For a `__getattr__` to call."""
    for names, replacement in _REPLACEMENTS.get(owner, {}).items():
        if name in names.split():
            raise lacking(f"cudapy does not have PyCUDA's `{owner}.{name}`; {replacement}")
    raise AttributeError(f"cudapy's `{owner}` has no attribute {name!r}")


def getattr_of(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`."""
    return lambda name: refuse(module.rpartition(".")[2], name)
