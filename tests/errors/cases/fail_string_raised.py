# kernel : void (float* x)
def kernel(x):
    raise "negative value"


# Expected:
# fail_string_raised.py:3:11: error: only an exception can be raised, but this is a string [NotAnException]
#  3 |     raise "negative value"
#    |           ^^^^^^^^^^^^^^^^
#    = help: name an exception: `raise ValueError("message")`
