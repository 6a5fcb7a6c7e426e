# kernel : void (int n, int* steps)
def kernel(n, steps):
    while n > 1:
        n = n / 2
        steps[idx] += 1


# Expected:
# warn_true_division_in_loop.py:4:9: warning: `/` gives a float, so this integer variable becomes a float in the loop [TrueDivisionInLoop]
#  4 |         n = n / 2
#    |         ^^^^^^^^^
#    = help: write `//` to divide integers as Python 2 did; if a float is meant, start the variable as one
