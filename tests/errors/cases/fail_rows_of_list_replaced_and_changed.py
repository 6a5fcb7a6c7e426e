import cudapy as cp


def kernel(rows):
    rows[0] = [5, 6]
    rows[1][0] = 7


def run():
    cp.compile(kernel)(1)([[1, 2], [3, 4]])


# Expected:
# fail_rows_of_list_replaced_and_changed.py:5:5: error: a kernel cannot both replace the items of the list `rows` and change them [ListReplacedAndChanged]
#  5 |     rows[0] = [5, 6]
#    |     ^^^^^^^
#    = help: change them throughout, as in `p[i].x = 1` or `m[i][:] = (1, 2)`, or pass a NumPy array
# fail_rows_of_list_replaced_and_changed.py:6:5: note: one is changed here
#  6 |     rows[1][0] = 7
#    |     ^^^^^^^^^^
