import cudapy as cp
from cudapy import cuda


def step(pair):
    following = cuda.local.array(2, cp.float64)
    following[0] = pair[1]
    following[1] = pair[0] + pair[1]
    return following


# kernel : void (double* x)
def kernel(x):
    pair = x
    for _ in range(3):
        pair = step(pair)
    x[0] = pair[0]


# Expected:
# fail_local_array_kept_for_the_next_iteration.py:6:17: error: this array is made anew while the one from an earlier iteration of the loop is still in use [LocalArrayReused]
#  6 |     following = cuda.local.array(2, cp.float64)
#    |                 ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: make two arrays before the loop, and swap them: `old, new = new, old`
# fail_local_array_kept_for_the_next_iteration.py:7:20: note: the earlier one is used here
#  7 |     following[0] = pair[1]
#    |                    ^^^^^^^
