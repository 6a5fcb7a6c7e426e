"""A fifth batch of plain kernels beside experts, written without regard to what the optimiser handles."""
