"""Builtins that are written in the kernel language. The compiler embeds this text, and Python never runs it.

They are compiled without checks, with NumPy's floats, and only when a kernel uses them. `_complex` makes a complex
number in the precision of its parts; `_address` gives the address of a view's first element;
`_value` copies a record out of its array.
"""
# ruff: noqa: B905, F821

import math

# Complex functions. The inverse ones follow Kahan, "Branch Cuts for Complex Elementary Functions".


def times_i(z):
    return _complex(-z.imag, z.real)


def over_i(z):
    return _complex(z.imag, -z.real)


def rect(r, phi):
    return _complex(r * math.cos(phi), phi if phi == 0 else r * math.sin(phi))


def exp(z):
    return rect(math.exp(z.real), z.imag)


def log(z):
    return _complex(math.log(abs(z)), math.atan2(z.imag, z.real))


def log2(z):
    return log(z) / math.log(2)


def log10(z):
    return log(z) / math.log(10)


def power(z, w):
    if z == 0:
        return _complex(1 - z.real if w == 0 else z.real if w.real > 0 else math.nan, z.imag)
    return exp(w * log(z))


def sqrt(z):
    if math.isinf(z.imag):
        return _complex(abs(z.imag), z.imag)
    larger = math.sqrt(0.5 * abs(z.real) + 0.5 * abs(z))
    smaller = larger if larger == 0 else 0.5 * abs(z.imag) / larger
    if z.real >= 0:
        return _complex(larger, math.copysign(smaller, z.imag))
    return _complex(smaller, math.copysign(larger, z.imag))


def sinh(z):
    return _complex(math.sinh(z.real) * math.cos(z.imag), math.cosh(z.real) * math.sin(z.imag))


def cosh(z):
    return _complex(math.cosh(z.real) * math.cos(z.imag), math.sinh(z.real) * math.sin(z.imag))


def tanh(z):
    along, across, damping = math.tanh(z.real), math.tan(z.imag), 1 / math.cosh(z.real)
    scale = 1 + (along * across) ** 2
    return _complex(along * (1 + across**2) / scale, across / scale * damping * damping)


def sin(z):
    return over_i(sinh(times_i(z)))


def cos(z):
    return cosh(times_i(z))


def tan(z):
    return over_i(tanh(times_i(z)))


def asin(z):
    below, above = sqrt(_complex(1 - z.real, -z.imag)), sqrt(_complex(1 + z.real, z.imag))
    return _complex(math.atan2(z.real, (below * above).real), math.asinh((below.conjugate() * above).imag))


def acos(z):
    below, above = sqrt(_complex(1 - z.real, -z.imag)), sqrt(_complex(1 + z.real, z.imag))
    return _complex(2 * math.atan2(below.real, above.real), math.asinh((above.conjugate() * below).imag))


def acosh(z):
    below, above = sqrt(_complex(z.real - 1, z.imag)), sqrt(_complex(z.real + 1, z.imag))
    return _complex(math.asinh((below.conjugate() * above).real), 2 * math.atan2(below.imag, above.real))


def asinh(z):
    return over_i(asin(times_i(z)))


def atanh(z):
    x, y = abs(z.real), z.imag
    real = math.log1p(4 * x / ((1 - x) ** 2 + y**2)) / 4
    return _complex(math.copysign(real, z.real), math.atan2(2 * y, (1 - x) * (1 + x) - y**2) / 2)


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
    return math.copysign(0 if math.isinf(x) else x - whole, x), whole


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


# Integer functions


def round_integer(n, digits):
    if digits >= 0:
        return n
    if digits < -18:
        return 0
    unit = 10**-digits
    whole, rest = divmod(n, unit)
    return (whole + (2 * rest + whole % 2 > unit)) * unit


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
    product = int(k <= n)
    for i in range(k):
        product *= n - i
        if product == 0:
            break
    return product


def comb(n, k):
    count = int(k <= n)
    for i in range(1, min(k, n - k) + 1):
        common = gcd(count, i)
        count = count // common * ((n - i + 1) // (i // common))
    return count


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
