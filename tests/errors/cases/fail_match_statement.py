# kernel : void (float* x)
def kernel(x):
    match idx:
        case 0:
            x[0] = 1


# Expected:
# fail_match_statement.py:3:5: error: a `match` statement is unsupported in a kernel [Unsupported]
#  3 |     match idx:
#    |     ^^^^^^^^^^
#    = help: use `if` and `elif`
