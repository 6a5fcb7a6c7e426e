# kernel : void (float* x)
def kernel(x):
    f = math.sin if idx % 2 else math.cos
    x[idx] = f(x[idx])


# Expected:
# fail_function_chosen_at_run_time.py:3:9: error: this expression is `math.sin` on one path and `math.cos` on another
#  3 |     f = math.sin if idx % 2 else math.cos
#    |         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
#    = help: a value has one type in a kernel: make the two alike, or give each a variable of its own
# fail_function_chosen_at_run_time.py:3:9: note: here it is `math.sin`
#  3 |     f = math.sin if idx % 2 else math.cos
#    |         ^^^^^^^^
# fail_function_chosen_at_run_time.py:3:34: note: and here `math.cos`
#  3 |     f = math.sin if idx % 2 else math.cos
#    |                                  ^^^^^^^^
