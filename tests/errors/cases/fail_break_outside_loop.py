# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    if idx > 3:
        break


# Expected:
# fail_break_outside_loop.py:5:9: error: `break` is outside any loop [Misplaced]
#  5 |         break
#    |         ^^^^^
#    = help: check its indentation; to leave a function, write `return`
