"""Random kernels of floats with loops, jumps, overwrites and aliasing, in which no two threads race.

`a` and `b` are only read. A thread owns one row of `own` and `twin`, and one element of `each`.
`sums` is only added to.
"""

THREADS, WIDTH = 6, 4

_SOURCE = """\
import math
import numpy as np
import cudapy as cp
from cudapy import cuda

def shape(v, w):
    for step in range(3):
        if v > 1.5:
            return math.sin(v) * w
        v = v * 1.25 + math.cos(w) ** 2
    return v / 4

def stir(row, at, v):
    row[at] = math.atan(row[at] * v + row[0])
    return row[-1], v * 0.5

def kernel(a, b, keys, own, twin, each, sums):
    x, y, z = a[idx, 0], 0.5, b[idx, 1]
{body}
"""
_LOCALS = ["first = cuda.local.array(4, cp.float64)", "second = cuda.local.array(4, cp.float64)", "row = own[idx]"]
_LOCALS += ["small = a[idx] * b[2]"]
_FORMS = [
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "({} * {})",
    "({} / (1.5 + {} ** 2))",
    "max({}, {})",
    "min({}, {})",
    "math.sin({})",
    "math.tanh({})",
    "math.exp(math.cos({}))",
    "math.sqrt(1 + {} ** 2)",
    "math.log(2 + abs({}))",
    "(0.75 * {})",
    "shape({}, {})",
]
_RANGES = ["4", "3", "a.shape[1]", "1, 3", "3, -1, -1", "0, 4, 2", "keys[idx] % 5", "idx % 4", "idx % 2, 4", "0"]


class _Writer:
    def __init__(self, rng):
        self.rng, self.counters, self.loops_made = rng, [], 0
        # A third of the kernels read only what they leave alone, as those do whose gradients are gathered.
        self.is_pure = rng.random() < 0.35

    def column(self):
        fixed = [str(self.rng.randrange(-1, WIDTH)), str(self.rng.randrange(WIDTH))]
        moving = ["idx % 4", "keys[idx] % 4"] if not self.is_pure or self.rng.random() < 0.2 else []
        return self.rng.choice(fixed + moving + 4 * self.counters)

    def row(self):
        rows = ["idx"] * 4 + ["2", *(f"{k} + 1" for k in self.counters), *self.counters]
        return self.rng.choice(rows + ["idx - 1", "keys[idx]", "(idx + 1) % 6"] * (self.rng.random() < 0.3))

    def cell(self):
        at = self.column()
        return self.rng.choice(
            [f"own[idx, {at}]", f"own[idx, {at}]", f"twin[idx, {at}]", "each[idx]", f"first[{at}]", f"row[{at}]"]
            + [f"small[{at}]"]
        )

    def value(self, depth=2):
        rng = self.rng
        if depth and rng.random() < 0.7:
            if rng.random() < 0.08:
                return f"({self.value(depth - 1)} if {self.condition()} else {self.value(depth - 1)})"
            return rng.choice(_FORMS).format(self.value(depth - 1), self.value(depth - 1))
        if self.is_pure and rng.random() < 0.15:
            return rng.choice(["(a[idx - 1, 1] if idx > 0 else y)", "(b[idx + 2, 2] if idx < 4 else x)"])
        read = f"{rng.choice('ab')}[{self.row()}, {self.column()}]"
        return rng.choice(["x", "y", "z", read, read, read if self.is_pure else self.cell()])

    def vector(self):
        """Of `WIDTH` numbers."""
        views = [f"a[{self.row()}]", f"b[{self.row()}, ::-1]", f"np.array([x, y, z, {self.value(1)}])"]
        views += [] if self.is_pure else ["small", "own[idx]", "twin[idx]"]
        return self.rng.choice(["{}", "({} * {})", "({} - {})"]).format(*self.rng.choices(views, k=2))

    def on_vectors(self):
        forms = ["x = {} @ {} / 4", "y += {}.sum()", "z = max({})", "sums[keys[idx]] += {}", "own[idx] = {}"]
        forms += [] if self.is_pure else ["small[:] = {}", "small[1:] += {}[:-1]", "twin[idx] *= {}", "own[idx] -= {}"]
        return self.rng.choice(forms).format(self.vector(), self.vector())

    def condition(self):
        if self.rng.random() < 0.35:
            return f"{self.rng.choice(['idx', 'keys[idx]', *self.counters])} % {self.rng.randint(2, 3)} == 1"
        return f"{self.value(1)} {self.rng.choice('<>')} {self.rng.uniform(-0.5, 1):.3f}"

    def simple(self):
        rng, name, at = self.rng, self.rng.choice("xyz"), f"{self.row()}, {self.column()}"
        if rng.random() < 0.12:
            return self.on_vectors()
        anywhere = [
            f"{name} = {self.value()}",
            f"{name} += {self.value()}",
            f"{name} += {self.value(1)}",
            f"{name} *= {self.value(1)}",
            f"{name} = max({name}, {self.value(1)})",
            "x, y, z = y, z, x",
            f"sums[{at}] {rng.choice('+-')}= {self.value()}",
            f"cuda.atomic.add(sums, ({at}), {self.value(1)})",
        ]
        if self.is_pure:
            return rng.choice([*anywhere, f"own[idx, {self.column()}] = {self.value()}"])
        cell = self.cell()
        return rng.choice(
            [
                *anywhere,
                f"{cell} = {self.value()}",
                f"{cell} = {self.value()}",
                f"{cell} = 0.25",
                f"{cell} {rng.choice('+-*')}= {self.value(1)}",
                f"{cell} = min({cell}, {self.value(1)})",
                f"x, y = stir({rng.choice(['row', 'twin[idx]', 'first'])}, {self.column()}, {self.value(1)})",
                "first, second = second, first",
                f"row = {rng.choice(['own', 'twin'])}[idx]",
            ]
        )

    def loop(self, depth):
        self.loops_made += 1
        counter = f"k{self.loops_made}"
        if self.rng.random() < (0.9 if self.is_pure else 0.65):
            head, opening = [f"for {counter} in range({self.rng.choice(_RANGES)}):"], []
        else:
            head, opening = [f"{counter} = 0", f"while {counter} < 3 and {self.condition()}:"], [f"    {counter} += 1"]
        self.counters.append(counter)
        body = self.block(depth - 1)
        self.counters.pop()
        return [*head, *opening, *body]

    def statement(self, depth):
        chance = self.rng.random()
        if depth and chance < 0.25:
            return self.loop(depth)
        if depth and chance < 0.4:
            lines = [f"if {self.condition()}:", *self.block(depth - 1)]
            return [*lines, "else:", *self.block(depth - 1)] if self.rng.random() < 0.5 else lines
        if chance > (0.95 if self.is_pure else 0.85):
            jump = self.rng.choice(["return", *["break", "continue"] * 2 * bool(self.counters)])
            return [f"if {self.condition()}:", f"    {self.simple()}", f"    {jump}"]
        return [self.simple()]

    def block(self, depth, most=3):
        return [f"    {line}" for _ in range(self.rng.randint(1, most)) for line in self.statement(depth)]


def random_source(rng):
    writer = _Writer(rng)
    opening = [] if writer.is_pure else [f"    {line}" for line in _LOCALS]
    ending = f"    each[idx] {rng.choice(['=', '+='])} x * y + z"
    return _SOURCE.format(body="\n".join([*opening, *writer.block(3, most=2 if writer.is_pure else 5), ending]))


def random_sharing(rng):
    """A function from the program's arrays to the kernel's `a`, `b`, `own` and `twin`, some of which may overlap."""
    of_b = rng.choice([lambda a, b: b, lambda a, b: b, lambda a, b: a, lambda a, b: a[::-1]])
    of_twin = rng.choice(
        [
            lambda own, twin: twin,
            lambda own, twin: twin,
            lambda own, twin: own[:, :WIDTH],
            lambda own, twin: own[:, :0:-1],
        ]
    )
    return lambda a, b, own, twin: (a, of_b(a, b), own[:, :WIDTH], of_twin(own, twin))
