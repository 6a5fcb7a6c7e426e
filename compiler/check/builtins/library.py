"""Builtins that are written in the kernel language. The compiler embeds this text, and Python never runs it.

They are compiled without checks, with NumPy's floats, and only when a kernel uses them. `_complex` makes a complex
number in the precision of its parts; `_address` gives the address of a view's first element;
`_value` copies a record out of its array.
"""
# ruff: noqa: B905, F821

import math

import numpy as np

# Complex functions. The inverse ones follow Kahan, "Branch Cuts for Complex Elementary Functions". Infinities, NaN and
# zeros give what `cmath` gives, or C's answer where that raises. Each threshold suits float32 and float64 alike.


def times_i(z):
    return _complex(-z.imag, z.real)


def over_i(z):
    return _complex(z.imag, -z.real)


def signed_as(size, x):
    """`copysign`, for which every NaN is positive."""
    return size if math.isnan(x) else math.copysign(size, x)


def rect(r, phi):
    if phi == 0:
        return _complex(r, abs(phi) if math.isnan(r) else phi * math.copysign(1, r))
    if not math.isfinite(phi) and (r == 0 or math.isinf(r)):
        return _complex(abs(r), 0 if r == 0 else math.nan)
    return _complex(r * math.cos(phi), r * math.sin(phi))


def wave(z, along, across, share):
    """`along * cos(y) + across * sin(y) * 1j`. Factors that have overflowed are as large as `share * exp(abs(x))`."""
    x, y = z.real, z.imag
    if y == 0:
        return _complex(along, y * signed_as(1, across))
    if not math.isfinite(y) and (x == 0 or math.isinf(x)):
        return _complex(math.nan if along == 1 else abs(along), abs(across) if across == 0 else math.nan)
    rest = 1
    if math.isinf(along):
        rest = math.exp(abs(x) / 2)
        along, across = math.copysign(share * rest, along), math.copysign(share * rest, across)
    return _complex(along * math.cos(y) * rest, across * math.sin(y) * rest)


def exp(z):
    size = math.exp(z.real)
    return wave(z, size, size, 1)


def log_abs(z):
    size = abs(z)
    if 0.71 <= size <= 1.73:
        larger, smaller = max(abs(z.real), abs(z.imag)), min(abs(z.real), abs(z.imag))
        return math.log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2
    doublings = 0
    if size > 1e30 or size < 1e-30:
        doublings = -1 if size > 1 else 60
        size = math.hypot(math.ldexp(z.real, doublings), math.ldexp(z.imag, doublings))
    return math.log(size) - doublings * type(size)(math.log(2))


def log(z):
    return _complex(log_abs(z), math.atan2(z.imag, z.real))


def log2(z):
    return _complex(log_abs(z) / math.log(2), math.atan2(z.imag, z.real) / math.log(2))


def log10(z):
    return _complex(log_abs(z) / math.log(10), math.atan2(z.imag, z.real) / math.log(10))


def power(z, w):
    if z == 0 and w != 0:
        return _complex(abs(z.real), 0) if w.real > 0 else _complex(type(z.real)(math.nan), math.nan)
    if w.imag != 0:
        return exp(w * log(z))
    if w.real == 1 or w.real == 2 or w.real == 3:  # As in NumPy: a first factor of 1 would turn an infinity into NaN.
        return z if w.real == 1 else z * z if w.real == 2 else z * (z * z)
    if abs(w.real) <= 100 and w.real == math.rint(w.real):
        product, rest = type(z)(1), int(abs(w.real))
        while rest != 0:
            if rest & 1:
                product *= z
            z, rest = z * z, rest >> 1
        return product if w.real >= 0 else 1 / product
    size = math.exp(w.real * log_abs(z)) if math.isinf(abs(z)) else abs(z) ** w.real
    return rect(size, w.real * math.atan2(z.imag, z.real))


def sqrt(z):
    if math.isinf(z.imag):
        return _complex(abs(z.imag), z.imag)
    x, y, scale = abs(z.real), abs(z.imag), 1
    if x + y > 1e30:
        x, y, scale = x / 4, y / 4, type(x)(2)
    elif x + y < 1e-30:
        x, y, scale = x * 2.0**60, y * 2.0**60, type(x)(2.0**-30)
    larger = math.sqrt(0.5 * (x + math.hypot(x, y))) * scale
    smaller = larger if larger == 0 else abs(z.imag) / (2 * larger)
    if z.real >= 0:
        return _complex(larger, signed_as(smaller, z.imag))
    return _complex(smaller, signed_as(larger, z.imag))


def sinh(z):
    return wave(z, math.sinh(z.real), math.cosh(z.real), 0.5)


def cosh(z):
    return wave(_complex(z.real, abs(z.imag)) if math.isnan(z.real) else z, math.cosh(z.real), math.sinh(z.real), 0.5)


def tanh(z):
    along, across, damping = math.tanh(z.real), math.tan(z.imag), 1 / math.cosh(z.real)
    if z.imag == 0 or (math.isinf(z.real) and math.isnan(across)):
        return _complex(along, z.imag if z.imag == 0 else 0)
    scale = 1 + (along * across) ** 2
    return _complex(along * (1 + across**2) / scale, across / scale * damping * damping)


def sin(z):
    return over_i(sinh(times_i(z)))


def cos(z):
    return cosh(times_i(z))


def tan(z):
    return over_i(tanh(times_i(z)))


def dwarfs_one(z):
    """Whether 1 is nothing beside `z`, whose square may overflow."""
    return abs(z.real) > 1e18 or abs(z.imag) > 1e18


def asinh(z):
    if dwarfs_one(z):
        return _complex(signed_as(log_abs(z) + math.log(2), z.real), math.atan2(z.imag, abs(z.real)))
    below, above = sqrt(_complex(1 + z.imag, -z.real)), sqrt(_complex(1 - z.imag, z.real))
    angle = z.imag if z.imag == 0 else math.atan2(z.imag, (below * above).real)
    return _complex(math.asinh((below.conjugate() * above).imag), angle)


def asin(z):
    return over_i(asinh(times_i(z)))


def acos(z):
    if dwarfs_one(z):
        return _complex(math.atan2(abs(z.imag), z.real), signed_as(log_abs(z) + math.log(2), -z.imag))
    below, above = sqrt(_complex(1 - z.real, -z.imag)), sqrt(_complex(1 + z.real, z.imag))
    angle = math.pi / 2 if z.real == 0 else 2 * math.atan2(below.real, above.real)
    return _complex(angle, math.asinh((above.conjugate() * below).imag))


def acosh(z):
    if dwarfs_one(z):
        return _complex(log_abs(z) + math.log(2), math.atan2(z.imag, z.real))
    below, above = sqrt(_complex(z.real - 1, z.imag)), sqrt(_complex(z.real + 1, z.imag))
    return _complex(math.asinh((below.conjugate() * above).real), 2 * math.atan2(below.imag, above.real))


def atanh(z):
    x, y = abs(z.real), z.imag
    if dwarfs_one(z):
        half = math.hypot(x / 2, y / 2)
        real = 0 if math.isinf(half) else x / 4 / half / half
        angle = math.nan if math.isnan(half) or math.isnan(y) else math.copysign(math.pi / 2, y)
    elif x == 1 and abs(y) < 1e-18:
        real, angle = (math.log(2) - math.log(abs(y))) / 2, y if y == 0 else math.copysign(math.pi / 4, y)
    else:
        real = x if x == 0 else math.log1p(4 * x / ((1 - x) ** 2 + y**2)) / 4
        angle = math.atan2(2 * y, (1 - x) * (1 + x) - y**2) / 2
    return _complex(signed_as(real, z.real), angle)


def atan(z):
    return over_i(atanh(times_i(z)))


# Real functions


def logaddexp(x, y):
    if x == y:
        return x + math.log(2)
    return max(x, y) + math.log1p(math.exp(-abs(x - y)))


def logaddexp2(x, y):
    if x == y:
        return x + 1
    return max(x, y) + math.log1p(math.exp2(-abs(x - y))) / math.log(2)


def sinc(x):
    return 1 if x == 0 else math.sin(math.pi * x) / (math.pi * x)


def spacing(x):
    return math.nextafter(x, -math.inf if x < 0 else math.inf) - x


def ulp(x):
    size = abs(x)
    if math.isinf(size):
        return size
    return spacing(size) if math.isfinite(spacing(size)) else size - math.nextafter(size, 0)


def add_compensated(so_far, x):
    """One step of Neumaier's sum, which keeps what rounding has lost beside the total."""
    total, lost = so_far
    rounded = total + x
    error = (total - rounded) + x if abs(total) >= abs(x) else (x - rounded) + total
    return rounded, lost + error if math.isfinite(rounded) else 0.0


def frexp(x):
    if x == 0 or not math.isfinite(x):
        return x, 0
    exponent = math.ilogb(x) + 1
    return math.ldexp(x, -exponent), exponent


def modf(x):
    whole = math.copysign(abs(x) if math.isinf(x) else abs(x) - math.fmod(abs(x), 1), x)
    return math.copysign(0, x) if math.isinf(x) else math.fmod(x, 1), whole


def round_float(x, digits):
    scale = 10.0 ** abs(digits)
    if digits < 0:
        return x * 0 if math.isinf(scale) else math.rint(x / scale) * scale
    scaled = x * scale
    if not abs(scaled) < 2.0**53:
        return x
    # What the product lost decides a seeming tie, as in Python.
    nearest, lost = math.rint(scaled), math.fma(x, scale, -scaled)
    if abs(scaled - nearest) == 0.5 and lost != 0:
        nearest = scaled + math.copysign(0.5, lost)
    return nearest / scale


# NumPy's float sums. `so_far` is the total and its excess over the true one, both in the accumulator's type.


def add_with_feedback(so_far, x):
    """One step of Kahan's sum."""
    total, excess = so_far
    x = type(total)(x) - excess
    rounded = total + x
    excess = (rounded - total) - x
    return rounded, excess if math.isfinite(abs(excess)) else 0


def add_chunks(so_far, length, a):
    """Adds the items of a vector. Only `length` of them are ever added plainly."""
    accumulator = type(so_far[0])
    for start in range(0, len(a), length):
        chunk = accumulator(0)
        for k in range(start, min(start + length, len(a))):
            chunk += a[k]
        so_far = add_with_feedback(so_far, chunk)
    return so_far


# Integer functions


def round_integer(n, digits):
    """Gives two factors, so that the caller checks their product."""
    if digits >= 0:
        return n, 1
    if digits < -18:
        # Only 10**19 can be nearer than 0.
        return (n > 0) * 20 - 10 if digits == -19 and abs(n) > 5 * 10**18 else 0, 10**18
    unit = 10**-digits
    whole, rest = divmod(n, unit)
    return whole + (2 * rest + whole % 2 > unit), unit


def gcd(a, b):
    while b != 0:
        a, b = b, a % b
    return abs(a)


def lcm(a, b):
    return 0 if a == 0 or b == 0 else abs(a // gcd(a, b) * b)


def isqrt(n):
    root = int(math.sqrt(n))
    if root > 0 and root > n // root:
        return root - 1
    return root + 1 if root + 1 <= n // (root + 1) else root


def perm(n, k):
    """Also gives whether that is the whole result, as does `comb`."""
    product, fits = int(k <= n), True
    for i in range(k):
        fits &= _product_fits(product, n - i)
        product *= n - i
        if product == 0:
            break
    return product, fits


def comb(n, k):
    count = int(k <= n)
    for i in range(1, min(k, n - k) + 1):
        common = gcd(count, i)
        count, factor = count // common, (n - i + 1) // (i // common)
        if not _product_fits(count, factor):
            return count * factor, False
        count *= factor
    return count, True


def multiply_modulo(a, b, modulus):
    if modulus <= 1 << 32:
        return a * b % modulus
    product = a - a
    while b != 0:
        if b & 1:
            product = product - (modulus - a) if product >= modulus - a else product + a
        a = a - (modulus - a) if a >= modulus - a else a + a
        b >>= 1
    return product


def power_modulo(base, exponent, modulus):
    """On uint64s, with `base` already reduced."""
    result = 1 % modulus
    while exponent != 0:
        if exponent & 1:
            result = multiply_modulo(result, base, modulus)
        base = multiply_modulo(base, base, modulus)
        exponent >>= 1
    return result


# Copying between views that overlap, with no room for a temporary


def element(view, position):
    """The view of just the element at a position in C order."""
    if view.ndim == 1:
        return view[position:][:1]
    inner = view[0].size
    return element(view[position // inner], position % inner)


def locate(view, other, position, byte=0):
    """The position in `view` of the element that holds a byte of that element of `other`, or -1."""
    rest = _address(element(other, position)) + byte - _address(view)
    for extent, stride in zip(view.shape, view.strides):
        rest -= min((extent - 1) * stride, 0)
    found = done = 0
    for _ in range(view.ndim):
        widest = -1
        for axis in range(view.ndim):
            if not done >> axis & 1 and (widest < 0 or abs(view.strides[axis]) > abs(view.strides[widest])):
                widest = axis
        done |= 1 << widest
        extent, stride = view.shape[widest], view.strides[widest]
        if extent > 1 and stride != 0:
            k, rest = divmod(rest, abs(stride))
            if not 0 <= k < extent:
                return -1
            if stride < 0:
                k = extent - 1 - k
            for later in range(widest + 1, view.ndim):
                k *= view.shape[later]
            found += k
    return found if 0 <= rest < view.itemsize else -1


def is_own_source(target, source, position):
    return _address(element(target, position)) == _address(element(source, position))


def update_order(target, source):
    """An order that reads each element of `source` before it is changed, or 0 if none of these does.

    1 is forwards and -1 backwards. 2 leaves for last the elements that are their own source, as in `m[:] -= m[k]`.
    """
    forwards = backwards = own_last = True
    for position in range(target.size):
        # Each element of `target` that this one touches holds one of these bytes.
        for byte in range(0, source.itemsize + target.itemsize - 1, max(target.itemsize, 1)):
            changed_at = locate(target, source, position, min(byte, source.itemsize - 1))
            if changed_at >= 0 and changed_at != position:
                forwards = forwards and changed_at > position
                backwards = backwards and changed_at < position
                own_last = own_last and is_own_source(target, source, changed_at)
                own_last = own_last and not is_own_source(target, source, position)
    return 1 if forwards else -1 if backwards else 2 if own_last else 0


def leads_cycle(target, source, first):
    # Looking both ways keeps the whole copy at n log n steps.
    ahead = behind = first
    for _ in range(target.size):
        ahead, behind = locate(target, source, ahead), locate(source, target, behind)
        if ahead <= first or behind <= first:
            break
    return ahead == first


def copy_overlapping(target, source):
    """Each element must be read before it is written, which orders the copies into chains and cycles."""
    for first in range(target.size):
        if locate(source, target, first) >= 0 and not leads_cycle(target, source, first):
            continue
        saved = _value(element(target, first)[0])
        position = first
        for _ in range(target.size):
            following = locate(target, source, position)
            element(target, position)[0] = saved if following == first else _value(element(source, position)[0])
            if following < 0 or following == first:
                break
            position = following


# Linear algebra on small arrays, which these may change. A loop over `tuple(range(...))` is written out, so that every
# index is a constant and the elements stay in registers.


def cross_in_plane(a, b):
    return (a[..., :1] * b[..., 1:] - a[..., 1:] * b[..., :1])[..., 0]


def cross(a, b):
    return np.roll(a, -1, -1) * np.roll(b, 1, -1) - np.roll(a, 1, -1) * np.roll(b, -1, -1)


def eliminate(a, b):
    """Factors `a` in place into L and U, and applies L's inverse to `b`. Gives the sign of the rows' permutation."""
    sign = 1
    for k in tuple(range(len(a))):
        # A singular matrix's determinant has the right gradient only if the pivot that is 0 comes last.
        if b.size == 0 and k < len(a) - 1 and not a[k:, k].any():
            swap(a[:, k], a[:, -1])
            sign = -sign
        for i in tuple(range(k + 1, len(a))):
            if abs(a[i, k]) > abs(a[k, k]):
                a[k], a[i] = a[i].copy(), a[k].copy()
                b[k], b[i] = b[i].copy(), b[k].copy()
                sign = -sign
        for i in tuple(range(k + 1, len(a))):
            factor = a[i, k] / a[k, k] if a[k, k] != 0 else a[k, k]
            a[i, k + 1 :] -= factor * a[k, k + 1 :]
            b[i] -= factor * b[k]
            a[i, k] = factor
    return sign


def determinant(a):
    if len(a) == 2:
        return a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0]
    # From 3 x 3 up, cofactors can lose every digit where the rows are alike.
    sign = eliminate(a, a[:, :0])
    return sign * a.diagonal().prod()


def solve(a, b):
    """Also gives whether there is a solution, as do `inverse`, `cholesky` and `svd`."""
    rows = b[:, None] if b.ndim == 1 else b
    eliminate(a, rows)
    for i in tuple(range(len(a) - 1, -1, -1)):
        for j in tuple(range(i + 1, len(a))):
            rows[i] -= a[i, j] * rows[j]
        rows[i] /= a[i, i]
    is_singular = False
    for k in tuple(range(len(a))):
        # A pivot that is smaller than the rounding of what was taken from it may as well be 0.
        taken = abs(a[k, :k]) @ abs(a[:k, k])
        is_singular |= (a[k, k] == 0) | (abs(a[k, k]) < np.finfo(a.real.dtype).eps / 2 * taken)
    return b, not is_singular


def inverse(a):
    return solve(a, np.eye(len(a), dtype=a.dtype))


def cholesky(a):
    is_positive = True
    for j in tuple(range(len(a))):
        for k in tuple(range(j)):
            a[j:, j] -= a[j:, k] * a[j, k].conjugate()
        is_positive &= a[j, j].real > 0
        a[j, j] = math.sqrt(a[j, j].real)
        a[j + 1 :, j] /= a[j, j].real
        a[:j, j] = 0
    return a, is_positive


def normalise(a):
    """Scales `a` by a power of two, so that squares neither overflow nor vanish. Gives the factor that undoes this."""
    size = max(abs(a).max(), np.finfo(a.dtype).tiny)
    scale = math.ldexp(type(size)(1), math.ilogb(size) if math.isfinite(size) else 0)
    a *= 1 / scale
    return scale


def jacobi_rotation(first, second, between):
    """The cosine, sine and tangent of the least turn that makes a symmetric 2 x 2 matrix diagonal."""
    half = (second - first) * 0.5
    tangent = between / (half + math.copysign(math.sqrt(half * half + between * between), half))
    cosine = 1 / math.sqrt(1 + tangent * tangent)
    return cosine, tangent * cosine, tangent


def turn(x, y, cosine, sine):
    x[:], y[:] = cosine * x - sine * y, sine * x + cosine * y


def pairs(a):
    return [(p, q) for p in range(len(a)) for q in range(p + 1, len(a))]


def swap(x, y):
    x[:], y[:] = y.copy(), x.copy()


def diagonalise(a):
    """By Jacobi's method."""
    scale = normalise(a)
    values, vectors = a.diagonal().copy(), np.eye(len(a), dtype=a.dtype)
    for _ in range(30):
        has_turned = False
        for p, q in pairs(a):
            if abs(a[p, q]) > np.finfo(a.dtype).eps / 16:
                has_turned = True
                cosine, sine, tangent = jacobi_rotation(values[p], values[q], a[p, q])
                shift = tangent * a[p, q]
                values[p] -= shift
                values[q] += shift
                turn(a[:, p], a[:, q], cosine, sine)
                a[p], a[q] = a[:, p].copy(), a[:, q].copy()
                a[p, q] = a[q, p] = 0
                turn(vectors[p], vectors[q], cosine, sine)
        if not has_turned:
            break
    for p, q in pairs(a):
        if values[q] < values[p]:
            values[p], values[q] = values[q], values[p]
            swap(vectors[p], vectors[q])
    return values * (scale if math.isfinite(a.sum()) else math.nan), vectors.T.copy()


def singular_factors(a):
    """Turns the columns until they are orthogonal (Hestenes), sorts them, and finds `u` by a QR factorisation."""
    scale = normalise(a)
    is_finite = math.isfinite(a.sum())
    eps = np.finfo(a.dtype).eps
    u, vh = np.eye(len(a), dtype=a.dtype), np.eye(len(a), dtype=a.dtype)
    for _ in range(30):
        has_turned = False
        for p, q in pairs(a):
            first, second, between = a[:, p] @ a[:, p], a[:, q] @ a[:, q], a[:, p] @ a[:, q]
            if between * between > 4 * eps * eps * max(first * second, eps * eps):
                has_turned = True
                cosine, sine, _ = jacobi_rotation(first, second, between)
                turn(a[:, p], a[:, q], cosine, sine)
                turn(vh[p], vh[q], cosine, sine)
        if not has_turned:
            break
    for p, q in pairs(a):
        if a[:, q] @ a[:, q] > a[:, p] @ a[:, p]:
            swap(a[:, p], a[:, q])
            swap(vh[p], vh[q])
    for p, q in pairs(a):
        square = a[p, p] * a[p, p] + a[q, p] * a[q, p]
        if square > eps * eps * eps * eps:
            length = math.sqrt(square)
            cosine, sine = a[p, p] / length, -a[q, p] / length
            turn(a[p], a[q], cosine, sine)
            turn(u[:, p], u[:, q], cosine, sine)
    values = abs(a.diagonal())
    for k in tuple(range(1, len(a))):
        values[k] = min(values[k], values[k - 1])
    return (np.where(a.diagonal() < 0, -u, u), values * scale, vh), is_finite


# An iteration that stops early has the wrong derivative, so these two declare theirs. Only compiler/gradient gives the
# marks a meaning; elsewhere they are inlined, and all that leads to them is dropped.


def slope_mark(x, linear):
    """`x`, with the derivative of `linear`."""
    return x


def adjoint_mark(x):
    """Whether a gradient may pass through it."""
    return False


def with_slopes(a, linear):
    items, slopes = a.copy().reshape(-1), linear.copy().reshape(-1)
    for k in tuple(range(len(items))):
        items[k] = slope_mark(items[k], slopes[k])
    return items.reshape(a.shape)


def mixing(values, change, p, q):
    """The angle by which a change turns two vectors, and whether that will do. Between equal values it has no limit,
    so even an adjoint of 0 may hide a share. It will then do only for a result that ignores the two vectors."""
    gap, between = values[q] - values[p], (change[p, q] + change[q, p]) * 0.5
    are_equal = abs(gap) <= 64 * np.finfo(values.dtype).eps * abs(values).max()
    return between * (0 if are_equal else 1 / gap), not (are_equal & adjoint_mark(between))


def eigh(a):
    """From the lower triangle. Also gives whether it has the derivative that is needed, as does `svd`."""
    for p, q in pairs(a):
        a[p, q] = a[q, p]
    values, vectors = diagonalise(with_slopes(a, np.zeros_like(a)))
    change, angles, is_smooth = vectors.T @ a @ vectors, np.zeros_like(a), True
    for p, q in pairs(a):
        angle, will_do = mixing(values, change, p, q)
        angles[p, q], angles[q, p] = angle, -angle
        is_smooth &= will_do
    return (with_slopes(values, change.diagonal()), with_slopes(vectors, vectors @ angles)), is_smooth


def svd(a):
    (u, values, vh), is_finite = singular_factors(with_slopes(a, np.zeros_like(a)))
    change, left, right, is_smooth = u.T @ a @ vh.T, np.zeros_like(a), np.zeros_like(a), True
    for p, q in pairs(a):
        (together, will_do), total = mixing(values, change, p, q), values[p] + values[q]
        apart = (change[p, q] - change[q, p]) * (0.5 / total if total != 0 else total)
        left[p, q], left[q, p] = together + apart, -together - apart
        right[p, q], right[q, p] = apart - together, together - apart
        is_smooth &= will_do
    factors = with_slopes(u, u @ left), with_slopes(values, change.diagonal()), with_slopes(vh, right @ vh)
    return (factors, is_smooth), is_finite


# Reductions of a whole array that pass over some of its elements.


def count_nonzero(a):
    return (a != 0).sum()


def nansum(a):
    return np.where(a != a, a.dtype.type(0), a).sum()


def nanprod(a):
    return np.where(a != a, a.dtype.type(1), a).prod()


def nanmean(a):
    return nansum(a) / int((a == a).sum())


def nan_extreme(a, better):
    if a.size == 0:
        raise ValueError("an empty array has no least or greatest element")
    best = a.flat[0]
    for item in a.flat:
        best = better(best, item)
    return best


def nanmin(a):
    return nan_extreme(a, np.fmin)


def nanmax(a):
    return nan_extreme(a, np.fmax)
