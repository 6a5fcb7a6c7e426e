"""Random device arrays, as with `pycuda.curandom`."""

from . import _public
from ._pycuda import missing as _missing
from ._pycuda.devices import get_version as _get_version
from ._pycuda.random_numbers import (
    MRG32k3aRandomNumberGenerator,
    XORWOWRandomNumberGenerator,
    rand,
    seed_getter_uniform,
    seed_getter_unique,
)

__all__ = [
    "MRG32k3aRandomNumberGenerator",
    "XORWOWRandomNumberGenerator",
    "get_curand_version",
    "rand",
    "seed_getter_uniform",
    "seed_getter_unique",
]


def get_curand_version() -> tuple[int, int, int]:
    """The same as `driver.get_version()`, as in PyCUDA."""
    return _get_version()


_public.publish(globals())
__getattr__ = _missing.getattr_of(__name__)
