# other : void (float* x)
def kernel(x):
    x[idx] = 1


# Expected:
# fail_signature_of_another_function.py:1:3: error: this signature is for `other`, but the function below is `kernel` [MisplacedSignature]
#  1 | # other : void (float* x)
#    |   ^^^^^
#    = help: give both the same name
