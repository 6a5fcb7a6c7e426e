"""Operators and fused functions: a graph of array expressions, and the kernels that are generated from it."""
