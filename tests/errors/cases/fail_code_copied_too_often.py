LINE = "-" * 1_000_000
DIGITS = tuple(k * k for k in range(10))


# kernel : void (float* x)
def kernel(x):
    text = LINE
    for a in DIGITS:
        for b in DIGITS:
            for c in DIGITS:
                text = LINE


# Expected:
# fail_code_copied_too_often.py:11:17: error: this kernel is too large to compile in 32000640 steps: its code is copied too many times [KernelTooLarge]
#  11 |                 text = LINE
#     |                 ^^^^^^^^^^^
#     = help: a loop over a tuple, and a call of a nested function, copy their code: loop over a range or an array, and move functions to the top level
