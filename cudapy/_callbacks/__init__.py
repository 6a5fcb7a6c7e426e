"""All the Python that the extension uses, which it asks for by name. Each module is imported at its first use."""

import importlib
import sys
from typing import Any

from .. import _core

TABLE = {
    "ast": "literal_eval",
    "gc": "collect",
    ".._arrays.conversion": "from_data",
    ".._arrays.foreign": "import_array is_torch_type share_with_device",
    ".._arrays.host_memory": "as_array",
    ".._arrays.members": "read_element",
    ".._arrays.records": "array_of check_listed_records needs_reference refresh",
    ".._arrays.views": "field",
    ".._callbacks.bound_kernel": "BoundKernel",
    ".._callbacks.captures": "can_freeze classify method_kind special_attribute visible_names",
    ".._callbacks.kernel_members": "describe_kernel is_own_file write_cuda_file",
    ".._callbacks.races": "make_race",
    ".._callbacks.reports": "format_value join_faults make_exception write_prints",
    ".._errors": "CompileError CompileWarning CudaError CudaPyError OutOfMemoryError",
    ".._gradients.hooks": "on_allocation on_copy on_download on_escape on_graph on_launch on_overwrite",
    ".._interpreter": "interpreter_of",
    ".._kernels.compiling": "Inspection",
    ".._kernels.tuning": "tuner_of",
    ".._pickling": "reduce_by_value",
    ".._programs.ops.indexing": "get_items",
    ".._runtime.changes": "before_change",
    ".._runtime.process": "warn",
    ".._runtime.streams": "Stream as_stream owner_of_handle",
    ".._source": "parse",
    ".._source.lazy_annotations": "annotations_of",
    ".._staging.lists": "brief_repr pack_row unpack_row",
    ".._staging.plan": "Plan",
    ".._staging.records": "change_in_place",
    ".._types": "SCALARS describe_element describe_signature describe_type from_description",
    ".._types.dtypes": "STRUCT_CLASSES record_bytes record_value unsupported",
    "..cuda._dispatcher": "numba_member",
    "..cuda._hints": "without_hints",
}


def __getattr__(name: str) -> Any:
    for module, names in TABLE.items():
        if name in names.split():
            return globals().setdefault(name, getattr(importlib.import_module(module, __name__), name))
    raise AttributeError(f"the table of callbacks has no `{name}`")


_core.set_callbacks(sys.modules[__name__])
