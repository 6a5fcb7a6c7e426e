# kernel : void (float* x)
def kernel(x):
    print(f"{x[idx]:d}")


# Expected:
# fail_integer_format_for_float.py:3:14: error: the format `d` does not suit a float32 [WrongFormat]
#  3 |     print(f"{x[idx]:d}")
#    |              ^^^^^^
#    = help: use a format such as `5d` for an int, or `.3f` for a float
