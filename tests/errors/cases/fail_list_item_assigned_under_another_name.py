# kernel : void (float* out)
def kernel(out):
    a = b = [0, 0]
    a[0] = 1
    out[idx] = b[0]


# Expected:
# fail_list_item_assigned_under_another_name.py:5:16: error: `b` holds a list that may have been changed under another name [StaleCopy]
#  5 |     out[idx] = b[0]
#    |                ^
#    = help: use one name for a list that changes; or make a new list, as in `a = a + [x]`
# fail_list_item_assigned_under_another_name.py:4:5: note: the change is made here
#  4 |     a[0] = 1
#    |     ^^^^
