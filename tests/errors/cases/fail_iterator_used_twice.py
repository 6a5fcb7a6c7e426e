# kernel : void (float* x, float* y)
def kernel(x, y):
    pairs = zip(x, y)
    x[0] = sum(a for a, b in pairs)
    y[0] = sum(b for a, b in pairs)


# Expected:
# fail_iterator_used_twice.py:5:15: error: this runs over an iterator that has already been used [IteratorSpent]
#  5 |     y[0] = sum(b for a, b in pairs)
#    |               ^^^^^^^^^^^^^^^^^^^^^
#    = help: write the `zip`, `enumerate`, `reversed` or generator again at each place that runs over it
# fail_iterator_used_twice.py:4:15: note: it is used up here
#  4 |     x[0] = sum(a for a, b in pairs)
#    |               ^^^^^^^^^^^^^^^^^^^^^
