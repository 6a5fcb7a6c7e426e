"""The Python half of `CudaArray`. Importing this package adds the members to the native type."""

from . import exports, members, numba_members, printing, views  # noqa: F401
