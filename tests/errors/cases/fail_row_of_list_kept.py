import cudapy as cp


def kernel(rows, out):
    old = rows[0]
    rows[0] = [5, 6]
    out[0] = old[0]


def run():
    cp.compile(kernel)(1)([[1, 2], [3, 4]], [0])


# Expected:
# fail_row_of_list_kept.py:5:11: error: this item of a list is kept while items of that list are replaced [ListItemKept]
#  5 |     old = rows[0]
#    |           ^^^^^^^
#    = help: read what is needed of it first; to swap two records, write `p[i], p[j] = p[j], p[i]`
# fail_row_of_list_kept.py:7:14: note: it is read here
#  7 |     out[0] = old[0]
#    |              ^^^^^^
