"""Random functions that change arrays, attributes, containers and globals between the steps that read them.

The steps come from a small pool of shapes, so that most programs need no kernel that an earlier one did not build.
"""

import random
import types

import numpy as np

PRELUDE = """
import functools
import operator

import numpy as np


def scaled(v):
    return v * G


def double(array):
    array *= 2


def set_global(value):
    global G
    G = value


class Doubler:
    def __call__(self, array):
        array *= 2

    def __lshift__(self, array):
        array[0] = 8.0

    @property
    def clears(self):
        w[1] = 0.0
"""

ARRAYS = ["x", "y", "w", "state['w']", "box.w", "h", "x[::1]"]
DEVICE_TARGETS = ["x", "w", "state['w']", "box.w"]
TARGETS = [*DEVICE_TARGETS, "h"]
NUMBERS = ["k", "G", "box.t", "state['t']", "numbers[0]", "float(h[0])"]

# {a} and {b} are arrays, {n} is a number, {t} an array to change, {d} one on the device and {v} a small float.
READS = [
    "y * {a}",
    "y * {a}",
    "x + {n}",
    "(y * {a}).sum()",
    "x[1]",
    "{a}.copy()",
    "[v * box.t for v in x]",
    "[v * k for v in y]",
    "[scaled(v) for v in y]",
    "[v * numbers[0] for v in y]",
    "[w[i] for i in range(len(y))]",
    "[h[i] + v for i, v in enumerate(y)]",
    "(v * k for v in x)",
    "map(scaled, y)",
    "[c * G for c in range(3)]",
]
CHANGES = [
    "{t} *= 2",
    "{t}[0] = {v}",
    "{t}[1:3] = {v}",
    "{t}[0], {t}[1] = {t}[1], {t}[0]",
    "np.multiply({t}, 2, out={t})",
    "np.multiply({t}, 2, {t})",
    "operator.setitem({t}, 2, {v})",
    "double({t})",
    "functools.partial(double, {t})()",
    "Doubler()({t})",
    "Doubler() << {d}",
    "Doubler().clears",
    "list(map(double, [{t}]))",
    "[double(each) for each in ({t},)]",
    "{d}[...] = y",
    "h.fill({v})",
    "np.copyto(h, {v})",
    "k = {v}",
    "G = {v}",
    "set_global({v})",
    "box.t = {v}",
    "box.t += 1",
    "setattr(box, 't', {v})",
    "vars(box)['t'] = {v}",
    "state['t'] = {v}",
    "state['w'] = {d}",
    "box.w = {d}",
    "numbers[0] = {v}",
    "numbers.reverse()",
]
# What becomes of a value {r}.
FATES = [
    "results.append(settled({r}))",
    "results.append(settled({r}))",
    "results += [settled({r}), float(sum({r}))] if hasattr({r}, '__next__') else [{r}]",
    "log.append(settled({r}))",
    "box.kept = settled({r})",
    "state['kept'] = settled({r})",
]


def mutating_program(seed):
    """The text of a module whose function `kernel` takes the arrays `x` and `y`, and a number."""
    rng = random.Random(seed)

    def filled(pool, **fixed):
        parts = {"a": ARRAYS, "n": NUMBERS, "t": TARGETS, "d": DEVICE_TARGETS, "v": [0.5, 3.0]}
        return rng.choice(pool).format(**{name: rng.choice(each) for name, each in parts.items()}, **fixed)

    def changes():
        lines = []
        for _ in range(rng.randint(1, 3)):
            change, form = filled(CHANGES), rng.random()
            if form < 0.1:
                lines += ["for _ in range(2):", f"    {change}"]
            elif form < 0.2:
                lines += ["try:", "    state['absent']", "except KeyError:", f"    {change}"]
            else:
                lines.append(change)
        return lines

    body = []
    for number in range(rng.randint(1, 3)):
        name = f"r{number}"
        body += [*changes() * (rng.random() < 0.3), f"{name} = {filled(READS)}", *changes(), filled(FATES, r=name)]
        # A store to an argument ends the kernel, which keeps the number of different ones down.
        body.append("x[3] = 1.0")
    body[-1:] = [*changes(), "raise LookupError" if rng.random() < 0.1 else "return (*results, x, y)"]
    lines = ["global G, w, h", "results = []", *body]
    settled = "def settled(value):\n    return list(value) if hasattr(value, '__next__') else value\n"
    return f"{PRELUDE}\n\n{settled}\n\ndef kernel(x, y, k):\n" + "".join(f"    {line}\n" for line in lines)


def set_up(function, seed, on_device):
    """Gives the function's module its variables, and returns its arguments. `on_device` makes a device array."""
    rng = random.Random(seed)
    w, h, other = on_device(np.arange(1.0, 5)), np.arange(5.0, 9), on_device(np.arange(9.0, 13))
    box = types.SimpleNamespace(w=rng.choice([w, other]), t=3.0, kept=None)
    state = {"w": rng.choice([w, other]), "t": 0.5, "kept": None}
    function.__globals__.update(G=2.0, w=w, h=h, box=box, state=state, numbers=[2.0, 4.0], log=[])
    x = rng.choice([w, other, on_device(np.arange(2.0, 6))])
    return x, rng.choice([w, h, np.arange(3.0, 7), on_device(np.arange(4.0, 8))]), 2.0
