def clear(x):
    x[idx] = 0


# kernel : void (float* x)
def kernel(x):
    clear[1, 32](x)


# Expected:
# fail_kernel_launched_from_kernel.py:7:5: error: a launch is unsupported in a kernel [Unsupported]
#  7 |     clear[1, 32](x)
#    |     ^^^^^^^^^^^^
#    = help: to call a function, use parentheses; launch kernels from Python
