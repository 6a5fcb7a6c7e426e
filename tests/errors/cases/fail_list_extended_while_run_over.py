# kernel : void (float* x)
def kernel(x):
    steps = [1, 2]
    for step in steps:
        steps += [step]


# Expected:
# fail_list_extended_while_run_over.py:4:17: error: `steps` may be changed while it is in use here [ChangedInUse]
#  4 |     for step in steps:
#    |                 ^^^^^
#    = help: loop over a `range` and index it, or make the change afterwards
# fail_list_extended_while_run_over.py:5:9: note: the change is made here
#  5 |         steps += [step]
#    |         ^^^^^^^^^^^^^^^
