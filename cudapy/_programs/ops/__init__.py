"""Array operations: a graph of expressions, and the kernels that are generated from it."""
