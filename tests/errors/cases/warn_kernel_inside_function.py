# kernel : void (float* x)
def kernel(x):
    x[idx] = 1


def make(gain):
    # scale : void (float* x)
    def scale(x):
        x[idx] *= gain

    return scale


# Expected:
# warn_kernel_inside_function.py:8:9: warning: `scale` is not translated: it is inside another function [KernelPassedOver]
#  8 |     def scale(x):
#    |         ^^^^^
#    = help: move it to the top level
