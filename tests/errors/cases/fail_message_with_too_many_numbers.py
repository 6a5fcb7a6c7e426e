# kernel : void (float* x)
def kernel(x):
    assert x[idx] > 0, (x[idx],) * 17


# Expected:
# fail_message_with_too_many_numbers.py:3:5: error: the message of an exception can show at most 16 numbers [MessageTooLong]
#  3 |     assert x[idx] > 0, (x[idx],) * 17
#    |     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: `print` the others first
