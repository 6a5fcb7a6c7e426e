from types import SimpleNamespace

CURRENT, USUAL = SimpleNamespace(gain=1), SimpleNamespace(gain=1)


# kernel : void (float* x)
def kernel(x):
    if CURRENT == USUAL:
        x[idx] = 0


# Expected:
# fail_objects_compared.py:8:8: error: comparing an object of class `SimpleNamespace` with an object of class `SimpleNamespace` is unsupported in a kernel [Unsupported]
#  8 |     if CURRENT == USUAL:
#    |        ^^^^^^^^^^^^^^^^
#    = help: compare their attributes, or use `is`
