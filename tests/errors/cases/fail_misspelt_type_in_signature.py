# kernel : void (flaot* x)
def kernel(x):
    x[idx] = 1


# Expected:
# fail_misspelt_type_in_signature.py:1:18: error: unknown type `flaot` in the signature [UnknownType]
#  1 | # kernel : void (flaot* x)
#    |                  ^^^^^
#    = help: did you mean `float`?
