# kernel : void (int n, int* steps)
def kernel(n, steps):
    while n > 1:
        n = n / 2
        steps[idx] += 1
