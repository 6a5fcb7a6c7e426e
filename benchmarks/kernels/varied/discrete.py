"""Integers, strings and graphs, where the data decide the addresses or the number of passes."""

import numpy as np
from numpy import float32, int32, int64, uint8, uint32

from cudapy import cuda
from kernels.varied.setup import integers, program, reals, sparse_rows, zeros


@program(2**20, lambda n: (n, [*(rows := sparse_rows(n, 16)), reals(len(rows[1])), reals(n), zeros(n)]))
def sparse_product(ptr, col, val, x, y):
    i = cuda.grid(1)
    if i < len(y):
        s = float32(0)
        for k in range(ptr[i], ptr[i + 1]):
            s += val[k] * x[col[k]]
        y[i] = s


@program(2**21, lambda n: (n, [*sparse_rows(n, 8), integers(3, n), zeros(n, of=int32)]))
def breadth_first_step(ptr, col, level, out):
    v = cuda.grid(1)
    if v < len(level) and level[v] == 1:
        for e in range(ptr[v], ptr[v + 1]):
            if level[col[e]] == 0:
                out[col[e]] = 2


@program(2**24, lambda n: (n, [reals(2**20), integers(2**20, n), zeros(n)]))
def gather(x, order, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] = x[order[i]]


@program(2**24, lambda n: (n, [reals(n), integers(2**20, n), zeros(2**20)]))
def scatter_add(x, order, out):
    i = cuda.grid(1)
    if i < len(x):
        cuda.atomic.add(out, order[i], x[i])


@program(65536, lambda n: ((n, 512), [reals(50000, 512), integers(50000, n), zeros(n, 512)]))
def embedding(table, ids, out):
    i, j = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        out[i, j] = table[ids[i], j]


@program(2**24, lambda n: (n, [reals(n), zeros(1, of=int32), zeros(n, of=int32)]))
def claim_places(x, count, out):
    i = cuda.grid(1)
    if i < len(x) and x[i] > float32(0.5):
        out[cuda.atomic.add(count, 0, 1) % len(out)] = 1


@program(2**24, lambda n: (n, [np.sort(reals(4096)), reals(n), zeros(n, of=int32)]))
def binary_search(edges, x, out):
    i = cuda.grid(1)
    if i < len(x):
        lo, hi = 0, len(edges)
        while lo < hi:
            mid = (lo + hi) // 2
            if edges[mid] < x[i]:
                lo = mid + 1
            else:
                hi = mid
        out[i] = lo


@program(2**25, lambda n: (n, [reals(n), 64, 4096]))
def bitonic_step(a, j, k):
    i = cuda.grid(1)
    p = i ^ j
    if i < len(a) and p > i:
        if ((i & k) == 0) == (a[i] > a[p]):
            a[i], a[p] = a[p], a[i]


@program(2**26, lambda n: (n, [integers(4, n, of=uint8), integers(4, 8, of=uint8), zeros(n, of=uint8)]))
def find_word(text, word, hit):
    i = cuda.grid(1)
    if i + len(word) <= len(text):
        ok = True
        for k in range(len(word)):
            if text[i + k] != word[k]:
                ok = False
                break
        hit[i] = ok


@program(2**19, lambda n: (n, [integers(4, n, 32, of=uint8), integers(4, 32, of=uint8), zeros(n, of=int32)]))
def edit_distance(reads, ref, out):
    r = cuda.grid(1)
    if r < reads.shape[0]:
        row = cuda.local.array(33, int32)
        for j in range(33):
            row[j] = j
        for i in range(reads.shape[1]):
            diag = row[0]
            row[0] = i + 1
            for j in range(len(ref)):
                up = row[j + 1]
                row[j + 1] = min(up + 1, row[j] + 1, diag + (1 if reads[r, i] != ref[j] else 0))
                diag = up
        out[r] = row[len(ref)]


@program(2**18, lambda n: (n, [integers(256, n, 256, of=uint8), integers(2**32, 256, of=uint32), zeros(n, of=uint32)]))
def checksum(data, table, out):
    i = cuda.grid(1)
    if i < data.shape[0]:
        c = uint32(0xFFFFFFFF)
        for k in range(data.shape[1]):
            c = uint32(table[(c ^ data[i, k]) & 255] ^ (c >> 8))
        out[i] = c


@program(2**24, lambda n: (n, [integers(2**32, n, of=uint32), zeros(n, of=uint32)]))
def integer_hash(x, out):
    i = cuda.grid(1)
    if i < len(x):
        h = x[i]
        for _ in range(16):
            h = uint32((h ^ (h >> 15)) * 0x2C1B3C6D)
            h = uint32((h ^ (h >> 12)) * 0x297A2D39)
        out[i] = h


@program(2**22, lambda n: (n, [zeros(n, of=int32)]))
def collatz(out):
    i = cuda.grid(1)
    if i < len(out):
        n = i + 1
        steps = 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        out[i] = steps


@program(2**21, lambda n: (n, [zeros(n, of=uint8)]))
def trial_division(out):
    n = cuda.grid(1)
    if n < len(out):
        prime = n > 1
        d = 2
        while d * d <= n:
            if n % d == 0:
                prime = False
                break
            d += 1
        out[n] = prime


@program(2**22, lambda n: (n, [integers(2**40, n, of=int64), 1_000_000_007, zeros(n, of=int64)]))
def modular_power(base, m, out):
    i = cuda.grid(1)
    if i < len(out):
        r, b, e = 1, base[i] % m, 65537 + i
        while e > 0:
            if e & 1:
                r = r * b % m
            b = b * b % m
            e >>= 1
        out[i] = r


@program(2**23, lambda n: (n, [integers(2**30, n), integers(2**30, n), zeros(n, of=int32)]))
def euclid(a, b, out):
    i = cuda.grid(1)
    if i < len(out):
        x, y = a[i], b[i]
        while y != 0:
            x, y = y, x % y
        out[i] = x
