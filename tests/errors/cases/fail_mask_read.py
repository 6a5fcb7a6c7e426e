import numpy as np


# kernel : void (float* out)
def kernel(out):
    v = np.array([1, -2, 3])
    out[idx] = v[v > 0].sum()


# Expected:
# fail_mask_read.py:7:18: error: what a mask selects has a size that is not known [NeedsTemporary]
#  7 |     out[idx] = v[v > 0].sum()
#    |                  ^^^^^
#    = help: use `np.where(mask, a, 0)`; a mask by itself can be assigned to, as in `a[mask] = 0`
