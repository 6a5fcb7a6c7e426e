# kernel : void (float* x)
def kernel(x):
    x[0] = sorted(x)[0]


# Expected:
# fail_sorted.py:3:12: error: `sorted` is unsupported in a kernel [Unsupported]
#  3 |     x[0] = sorted(x)[0]
#    |            ^^^^^^
#    = help: use `np.sort` on a small array, or sort before the launch
