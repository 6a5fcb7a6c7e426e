# kernel : void (float* x)
def kernel(x):
    match idx:
        case 0:
            x[0] = 1
