# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    x[idx] = $price


# Expected:
# fail_dollar_in_name.py:4:14: error: invalid character `$` (U+0024) [Character]
#  4 |     x[idx] = $price
#    |              ^
#    = help: remove it
