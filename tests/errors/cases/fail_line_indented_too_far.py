# cudapy-translate
# kernel : void (float* x)
def kernel(x):
    y = 1
      x[idx] = y


# Expected:
# fail_line_indented_too_far.py:5:7: error: this line is indented, but no block starts here [Indentation]
#  5 |       x[idx] = y
#    |       ^
#    = help: line it up with the statement above
