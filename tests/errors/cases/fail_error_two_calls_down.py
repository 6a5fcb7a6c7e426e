def area(r):
    return PI * r * r


def ring(outer, inner):
    return area(outer) - area(inner)


# kernel : void (float* x)
def kernel(x):
    x[idx] = ring(x[idx], 1)
