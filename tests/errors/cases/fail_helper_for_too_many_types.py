def ignore(first, second):
    pass


# kernel : void (float* x)
def kernel(x):
    for tens in tuple(range(30)):
        for units in tuple(range(10)):
            ignore((0,) * tens, (0,) * units)


# Expected:
# fail_helper_for_too_many_types.py:9:13: error: `ignore` is called with more than 256 different sets of types [TooManySpecialisations]
#  9 |             ignore((0,) * tens, (0,) * units)
#    |             ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: a recursive function must not pass itself ever longer tuples or new functions; elsewhere, convert the arguments to common types
# fail_helper_for_too_many_types.py:9:13: note: `ignore` is called from here
#  9 |             ignore((0,) * tens, (0,) * units)
#    |             ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
