GAIN = 2
from config import *


# kernel : void (float* x)
def kernel(x):
    x[idx] = GAIN


# Expected:
# warn_import_star_after_constant.py:2:20: warning: this import may replace `GAIN` and other names assigned above it, but only this text is read, so kernels get the values above [StarImport]
#  2 | from config import *
#    |                    ^
#    = help: move the import above them, or import by name
