# kernel : void (float* x, float* total, int n)
def kernel(x, total, n):
    if idx < n:
        total[0] += x[idx]


# Expected:
# line 4: all the threads update this one element at once, so most updates will be lost; use `cuda.atomic.add(array, index, value)`, or `cuda.atomic.max` and the like
