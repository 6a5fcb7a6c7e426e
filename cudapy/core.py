"""Says what to use in the place of `numba.core` and its errors."""

from .cuda import _missing

raise ImportError(f"cudapy does not have Numba's `core`; {_missing.INSTEAD_OF_CORE}")
