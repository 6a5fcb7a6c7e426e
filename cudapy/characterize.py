"""What `pycuda.characterize` tells. It is the same on every device that cudapy runs on."""

from ._pycuda import missing as _missing

__all__ = ["has_double_support", "has_stack", "platform_bits"]


def has_double_support() -> bool:
    """Whether kernels can use `double`."""
    return True


def has_stack() -> bool:
    """Whether device functions can recurse."""
    return True


def platform_bits() -> int:
    """The size of a pointer."""
    return 64


__getattr__ = _missing.getattr_of(__name__)
