# kernel : void (float* x)
def kernel(x):
    print("value: " + x[idx])


# Expected:
# fail_string_plus_number.py:3:11: error: an operand of `+` must be a number, but `"value: "` is a string [WrongOperand]
#  3 |     print("value: " + x[idx])
#    |           ^^^^^^^^^
#    = help: strings serve only in `print`, `assert` and `raise`, as f-strings: `f"x is {x}"`
