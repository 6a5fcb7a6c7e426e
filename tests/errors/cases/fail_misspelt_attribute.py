# kernel : void (float* x)
def kernel(x):
    x[0] = x.shap[0]


# Expected:
# fail_misspelt_attribute.py:3:14: error: `x` is a float32 array, which has no attribute `shap` in a kernel [UnknownAttribute]
#  3 |     x[0] = x.shap[0]
#    |              ^^^^
#    = help: did you mean `shape`?
