# kernel : void (float* x)
def kernel(x):
    try:
        x[idx] = 1
    except IndexError:
        pass


# Expected:
# fail_try_statement.py:3:5: error: a `try` statement is unsupported in a kernel [Unsupported]
#  3 |     try:
#    |     ^^^^
#    = help: test the condition with `if` first; an exception ends the thread and is raised in Python
