# kernel : void (float* out)
def kernel(out):
    grid = [[0] * 3] * 3
    grid[0][0] = 1


# Expected:
# fail_list_of_one_row_changed.py:4:5: error: this list may be in several places of the one that holds it [StaleCopy]
#  4 |     grid[0][0] = 1
#    |     ^^^^^^^
#    = help: make each row anew, as in `[[0] * 3 for _ in range(3)]`, or use `np.zeros`
