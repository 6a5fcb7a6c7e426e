# cudapy-translate
import numpy as np


# kernel : void (double[:, :, :] m)
def kernel(m):
    m[idx] = np.linalg.inv(m[idx])


# Expected:
# fail_extents_not_known.py:7:28: error: a small array is needed here, but `m[idx]` would need a temporary of a size that is large or not known [ExtentsNotKnown]
#  7 |     m[idx] = np.linalg.inv(m[idx])
#    |                            ^^^^^^
#    = help: the extents of arguments are not known without a launch: give them in a slice, as in `pos[i, :3]`
