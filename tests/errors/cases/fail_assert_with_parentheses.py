# kernel : void (float* x)
def kernel(x):
    assert (x[idx] > 0, "not positive")


# Expected:
# fail_assert_with_parentheses.py:3:12: error: this assertion tests a tuple, so it always holds [AssertedTuple]
#  3 |     assert (x[idx] > 0, "not positive")
#    |            ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: drop the parentheses: `assert condition, "message"`
