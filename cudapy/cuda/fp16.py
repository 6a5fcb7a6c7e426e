"""In kernels: functions that round their arguments and their result to 16 bits, where operators keep 32."""

import numpy as np

from . import _halves, _missing

globals().update(_halves.functions_of(np.float16))

__getattr__ = _missing.getattr_of("cuda.fp16")
