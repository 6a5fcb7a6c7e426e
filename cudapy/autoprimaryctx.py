"""The same as `cudapy.autoinit`, since cudapy uses only primary contexts."""

from .autoinit import context, device

__all__ = ["context", "device"]
