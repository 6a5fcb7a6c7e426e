"""NumPy's functions, and those of the array API standard. Each module is imported when one of its names is used."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from ... import _public

UFUNCS = {name: value for name, value in vars(np).items() if isinstance(value, np.ufunc) and name != "isnat"}

# For each public module, the modules here and their names. One that Python has too ends in `_` in its module.
_TABLES = {
    "cudapy": {
        "binning": "bincount digitize histogram interp",
        "contractions": "cross dot einsum inner kron outer tensordot trace vdot vecdot",
        "differences": "diff gradient",
        "elementwise": "allclose angle around array_equal astype clip imag isclose nan_to_num real round",
        "joining": "append column_stack concat concatenate hstack meshgrid repeat roll stack tile vstack",
        "padding": "pad",
        "making": "array ascontiguousarray asnumpy copy diag eye fill from_dlpack identity tril triu",
        "ordering": "argsort isin lexsort searchsorted sort unique unique_all unique_counts unique_inverse "
        "unique_values",
        "picking": "argwhere flatnonzero nonzero take take_along_axis unravel_index",
        "shapes": "atleast_1d atleast_2d broadcast_arrays broadcast_shapes broadcast_to diagonal expand_dims "
        "flatten flip matrix_transpose moveaxis ndim permute_dims ravel reshape shape size split squeeze swapaxes "
        "transpose unstack",
        "standard": "__array_namespace_info__ bool can_cast e finfo iinfo inf isdtype nan newaxis pi result_type",
        "statistics": "average corrcoef cov median percentile quantile",
        "summaries": "all amax amin any argmax argmin count_nonzero cumprod cumsum cumulative_prod cumulative_sum max "
        "mean min nanmax nanmean nanmin nanprod nanstd nansum nanvar prod ptp std sum var",
        "universal": " ".join(UFUNCS.keys() - {"vecdot"}),
    },
    "cudapy.fft": {
        "fourier": "fft fft2 fftfreq fftn fftshift hfft ifft ifft2 ifftn ifftshift ihfft irfft irfft2 irfftn rfft "
        "rfft2 rfftfreq rfftn",
    },
    "cudapy.linalg": {
        "matrices": "LinAlgError cholesky det eigh eigvalsh matrix_norm norm qr slogdet svd svdvals vector_norm",
    },
}
HOMES = {
    public: {name: module for module, names in table.items() for name in names.split()}
    for public, table in _TABLES.items()
}
_SUBMODULES = {"cudapy": ("fft", "random")}


def find(public: str, name: str) -> Any:
    """What a public module has from here under a name, or None."""
    if name not in HOMES[public]:
        return None
    names = vars(importlib.import_module(f"{__name__}.{HOMES[public][name]}"))
    return names[f"{name}_"] if f"{name}_" in names else names[name]


def load(namespace: dict[str, Any], name: str) -> Any:
    """The `__getattr__` of a public module."""
    public = namespace["__name__"]
    if name in _SUBMODULES.get(public, ()):
        return importlib.import_module(f"{public}.{name}")
    if name not in HOMES[public]:
        raise missing(public, name)
    value = namespace[name] = find(public, name)
    own_name = getattr(value, "__name__", name)
    _public.publish({"__name__": public, "__all__": [own_name], own_name: value})
    return value


def listing(namespace: dict[str, Any]) -> list[str]:
    """The `__dir__` of a public module."""
    public = namespace["__name__"]
    return sorted({*namespace, *HOMES[public], *_SUBMODULES.get(public, ())})


def missing(public: str, name: str) -> Exception:
    message, theirs = f"module {public!r} has no attribute {name!r}", public.replace("cudapy", "numpy")
    if name == "ndarray":
        fix = "its array is `cp.CudaArray`"
    elif name.startswith("VERSION"):
        fix = "in the place of PyCUDA's, use `cudapy.__version__`"
    elif not name.startswith("_") and name in importlib.import_module(theirs).__all__:
        fix = (
            f"use NumPy's `{theirs.replace('numpy', 'np')}.{name}` on the host, with `cp.asnumpy(a)` to copy an "
            "array there and `cp.asarray` to copy one back, or write a kernel"
        )
    else:
        return AttributeError(message)
    return _public.lacking(f"{message}; {fix}")
