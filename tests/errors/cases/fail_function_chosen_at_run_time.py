# kernel : void (float* x)
def kernel(x):
    f = math.sin if idx % 2 else math.cos
    x[idx] = f(x[idx])


# Expected:
# fail_function_chosen_at_run_time.py:3:9: error: this expression is `math.sin` on one path and `math.cos` on another [TypesDiffer]
#  3 |     f = math.sin if idx % 2 else math.cos
#    |         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: which one it is must be known when the kernel is compiled: use each inside its own branch
# fail_function_chosen_at_run_time.py:3:9: note: here it is `math.sin`
#  3 |     f = math.sin if idx % 2 else math.cos
#    |         ^^^^^^^^
# fail_function_chosen_at_run_time.py:3:34: note: and here `math.cos`
#  3 |     f = math.sin if idx % 2 else math.cos
#    |                                  ^^^^^^^^
