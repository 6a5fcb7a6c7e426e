import cudapy as cp


def kernel(rows, out):
    out[idx] = len(rows[0] + rows[1])


def run():
    cp.compile(kernel)(1)([[1, 2], [3, 4]], [0])


# Expected:
# fail_host_lists_added.py:5:20: error: `rows[0]` is a list, on which this operator would not work item by item [ListAsArray]
#  5 |     out[idx] = len(rows[0] + rows[1])
#    |                    ^^^^^^^
#    = help: index it, convert it with `np.array(...)`, or pass a NumPy array
