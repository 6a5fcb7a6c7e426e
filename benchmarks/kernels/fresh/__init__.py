"""More plain kernels beside experts, from other fields, written without regard to what the optimiser handles."""
