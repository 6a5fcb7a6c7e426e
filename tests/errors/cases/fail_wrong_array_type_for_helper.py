# first : double (double* v)
def first(v):
    return v[0]


# kernel : void (float* x)
def kernel(x):
    x[idx] = first(x)


# Expected:
# fail_wrong_array_type_for_helper.py:8:20: error: the parameter `v` of `first` is declared float64[:], but `x` is a float32 array [NotAsDeclared]
#  8 |     x[idx] = first(x)
#    |                    ^
#    = help: an array is never converted: change the declared type, or pass an array of that type
