# cudapy-translate
# kernel : void (float* x)
@timed
def kernel(x):
    x[idx] = 1


# Expected:
# fail_unknown_decorator.py:3:2: error: cannot tell what the decorator `timed` does without running the file [NeedsRunning]
#  3 | @timed
#    |  ^^^^^
#    = help: only `@cp.kernel`, `@cp.template` and `@cuda.jit` are known, and they must be imported
