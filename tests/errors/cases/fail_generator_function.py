def neighbours(i):
    yield i - 1
    yield i + 1


# kernel : void (float* x)
def kernel(x):
    for j in neighbours(idx):
        x[j] = 0


# Expected:
# fail_generator_function.py:2:5: error: `yield` is unsupported in a kernel [Unsupported]
#  2 |     yield i - 1
#    |     ^^^^^^^^^^^
#    = help: use a loop or a generator expression, or store the values in an array
