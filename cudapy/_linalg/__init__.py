"""Matrix products and linear systems."""

from .products import matmul

__all__ = ["matmul"]
