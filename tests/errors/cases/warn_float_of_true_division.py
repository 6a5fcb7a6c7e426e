# kernel : void (int* n, float* x)
def kernel(n, x):
    x[idx] = float(n[idx] / 2)


# Expected:
# line 3: `/` already gives a float, with its fraction; write `float(i // j)` to drop the fraction as Python 2 did; or just `i / j`
