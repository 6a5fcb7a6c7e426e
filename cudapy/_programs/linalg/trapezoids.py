"""The trapezoid rule."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from ..._arrays.host_memory import as_array
from ..._core import CudaArray
from ..._types import float32, float64
from .operands import converted, numeric


def trapz(y: Any, dx: Any) -> CudaArray:
    (samples,) = numeric("trapz", y)
    return _integrate(samples, _spacing(dx, "dx"))


def trapz2d(z: Any, dx: Any, dy: Any) -> CudaArray:
    (samples,) = numeric("trapz2d", z)
    if samples.ndim != 2:
        raise ValueError(f"trapz2d takes a two-dimensional array, not one of shape {samples.shape}")
    return _integrate(_integrate(samples, _spacing(dx, "dx")), _spacing(dy, "dy"))


def _spacing(value: Any, name: str) -> float:
    is_scalar_array = isinstance(value, CudaArray | np.ndarray) and value.ndim == 0
    if not (isinstance(value, numbers.Real) or is_scalar_array):
        raise TypeError(f"`{name}` is the distance between samples, a real number, not a `{type(value).__name__}`")
    return float(as_array(value, f"`{name}`") if isinstance(value, np.ndarray) else value)


def _integrate(samples: CudaArray, spacing: float) -> CudaArray:
    name = str(samples._element)
    y: Any = samples
    if name not in ("float32", "float64", "complex64", "complex128"):
        y = converted(samples, float32 if "float" in name else float64)
    total = y[..., 1:-1].sum(axis=-1)
    if y.shape[-1] > 1:
        total = total + (y[..., 0] + y[..., -1]) * 0.5
    integral: CudaArray = total * spacing
    return integral
