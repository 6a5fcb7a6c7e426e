"""Random kernels on small arrays: expressions, views, second names, changes in place, branches, loops and helpers.

Every float that is added up is a small multiple of a power of two, so that any order gives NumPy's bits.
"""

import random

import numpy as np

THREADS = 6
SHAPES = (3,), (2,), (2, 3), (3, 3), (3, 2)
DTYPES = "float64", "float64", "float32", "int64", "int32", "uint8"
PRELUDE = """import numpy as np

TABLE = np.arange(9).reshape(3, 3) - 4


def same(a):
    return a


def bump(a, by):
    a += by
    return a * 1


def either(a, b, first):
    if first:
        return a
    return b


def kernel(m, k, out, numbers):
    n = k[idx, 0]
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = self.random.choice(DTYPES)
        self.shapes = {}  # Of the variables, which all hold `dtype`.
        self.lines = []

    def choose(self, *options):
        return self.random.choice(options)

    def position(self, extent):
        return self.choose(str(self.random.randrange(-extent, extent)), f"k[idx, {self.choose(1, 2)}] % {extent}")

    def part(self, have, want):
        """An index that leaves an extent of `want`."""
        start = self.random.randrange(have - want + 1)
        return self.choose(":", "::-1") if have == want else f"{start}:{start + want}"

    def view(self, shape):
        """Something that can be written: all or part of a variable, or of the thread's matrices."""
        sources = {**self.shapes, f"m[idx, {self.choose(0, 1)}]": (3, 3)}
        views = []
        for name, own in sources.items():
            for text, have in [(name, own), (f"{name}.T", own[::-1])][: len(own)]:
                if have == shape:
                    views += [text] * 3
                if len(have) == len(shape) and all(x >= y for x, y in zip(have, shape, strict=True)):
                    views.append(f"{text}[{', '.join(map(self.part, have, shape))}]")
                if len(have) > len(shape) and have[1] >= shape[0]:
                    views.append(f"{text}[{self.position(have[0])}, {self.part(have[1], shape[0])}]")
        return self.random.choice(views)

    def typed(self, text):
        """Of the kernel's type, and small."""
        return f"(({text}) % 16).astype(np.{self.dtype})"

    def number(self, depth):
        array = self.array(self.random.choice(SHAPES), depth)
        function = self.choose("sum", "min", "max", "argmin", "argmax", "any", "all")
        return f"int({self.choose(f'{array}.{function}()', f'np.{function}({array})')}) % 7"

    def condition(self):
        return self.choose(f"n % {self.choose(2, 3)} == 0", "n > 1", f"{self.number(0)} > 2")

    def operand(self, shape, depth):
        """Something that broadcasts to `shape`."""
        kind = self.random.randrange(6)
        if kind == 0:
            return str(self.random.randrange(4))
        if kind == 1 and len(shape) == 2:
            return self.choose(self.array(shape[1:], depth), f"{self.array(shape[:1], depth)}[:, None]")
        return self.array(shape, depth)

    def mixed(self, shape, depth):
        """An array of any type."""
        a, b, other = self.array(shape, depth), self.operand(shape, depth), self.random.choice(DTYPES)
        inner = self.choose(2, 3)
        options = [
            lambda: f"{a} {self.choose(*'+-*')} {b}",
            lambda: f"{b} {self.choose(*'+-*')} {a}",
            lambda: f"({a} % 16).astype(np.{other}) {self.choose(*'+-*')} {b}",
            lambda: f"{a} {self.choose('//', '%', '/')} {self.choose(2, 4)}",
            lambda: f"({a} {self.choose('<', '==', '>=')} {b}) * 3",
            lambda: f"np.{self.choose('minimum', 'maximum', 'add', 'subtract', 'fmax')}({a}, {b})",
            lambda: f"np.{self.choose('abs', 'square', 'sign', 'negative', 'round')}({a})",
            lambda: f"np.where({a} > 5, {self.array(shape, depth)}, {b})",
            lambda: f"np.clip({a}, 2, 9) + {self.number(depth)}",
            lambda: f"{a} + TABLE[{self.choose('0, ', '-1, ') if len(shape) == 1 else f':{shape[0]}, '}:{shape[-1]}]",
            lambda: f"np.roll({a}, {self.choose('n', 1, -2)}, {self.choose(None, 0, -1)})",
            lambda: f"np.{self.choose('sort', 'cumsum')}({a}, axis={self.choose(0, -1)})",
            lambda: f"{a} - {a}.{self.choose('sum', 'max')}(axis={self.choose(0, -1)}, keepdims=True)",
            lambda: f"{a}[k[idx, :{shape[0]}] % {shape[0]}]",
            lambda: f"np.array([{', '.join(self.item(shape, depth) for _ in range(shape[0]))}])",
            lambda: f"{self.array((shape[0], 3), depth)} @ {self.array((3, *shape[1:]), depth)}",
            lambda: f"np.full({shape}, n) + np.ones_like({a})",
        ]
        if len(shape) == 1:
            reduction = self.choose("sum", "min", "max", "argmin", "argmax")
            options += [
                lambda: f"{self.array((shape[0], 3), depth)}.{reduction}(axis=1)",
                lambda: f"np.{reduction}({self.array((3, shape[0]), depth)}, axis=0)",
                lambda: f"np.cross({self.array((3,), depth)}, {self.array((3,), depth)})[:{shape[0]}]",
                lambda: f"np.diag({self.array((3, shape[0]), depth)}) + np.arange({shape[0]})",
                lambda: f"{self.view((inner, 3))}.reshape(-1)[1:{shape[0] + 1}]",
            ]
        else:
            options += [
                lambda: f"np.outer({self.array(shape[:1], depth)}, {self.array(shape[1:], depth)})",
                lambda: f"np.stack([{', '.join(self.array(shape[:1], depth) for _ in range(shape[1]))}], axis=1)",
                lambda: f"{self.view(shape[::-1])}.reshape{shape}",
            ]
        return self.random.choice(options)()

    def item(self, shape, depth):
        return self.array(shape[1:], depth) if shape[1:] else self.choose("n", self.number(depth))

    def array(self, shape, depth):
        """An array of the kernel's type, which may be a second name for another."""
        kind = self.random.randrange(8) if depth else 0
        if kind < 2:
            return self.view(shape)
        if kind == 2:
            return self.choose("{}.copy()", "same({})").format(self.view(shape))
        if kind == 3:
            form = self.choose("({} if {c} else {})", "either({}, {}, {c})")
            return form.format(self.array(shape, depth - 1), self.array(shape, depth - 1), c=self.condition())
        return self.typed(self.mixed(shape, depth - 1))

    def simple(self):
        name, other = self.random.choices(list(self.shapes), k=2)
        shape = self.shapes[name]
        target, small = self.view(shape), f"({self.operand(shape, 1)} % 4)"
        element = ", ".join(map(self.position, shape))
        return self.choose(
            f"{name} = {self.array(shape, 2)}",
            f"{name} = {self.array(shape, 1)}",
            f"{name}, {other} = {other}, {name}" if self.shapes[other] == shape else f"{name} = {target}",
            f"{name} {self.choose('+=', '-=')} {small}",
            f"{target}[...] {self.choose('=', '+=')} {small}",
            f"{target}[{element}] = {self.number(1)}",
            f"{name}[{name} > 7] = {self.choose(1, 2)}",
            f"np.{self.choose('add', 'maximum')}({self.view(shape)}, {small}, out={target})",
            f"{name} = bump({target}, {small})",
            f"numbers[idx, {self.choose(0, 1)}] += {self.number(1)}",
        )

    def block(self, count, depth, in_loop=False):
        pad = "    " * depth
        for _ in range(count):
            kind = self.random.randrange(9) if depth < 3 else None
            if kind == 0:
                self.lines.append(f"{pad}if {self.condition()}:")
                self.block(self.choose(1, 2), depth + 1, in_loop)
                if in_loop and self.choose(True, False):
                    self.lines.append(f"{pad}    {self.choose('break', 'continue')}")
                elif self.choose(True, False):
                    self.lines.append(f"{pad}else:")
                    self.block(1, depth + 1, in_loop)
            elif kind == 1:
                self.lines.append(f"{pad}for _ in {self.choose('range(n)', 'range(n)', 'range(2)', '(0, 1)')}:")
                self.block(self.choose(1, 2, 3), depth + 1, True)
            else:
                self.lines.append(pad + self.simple())

    def source(self):
        common = self.random.choice(SHAPES)
        for name in "abcd":
            shape = self.choose(common, self.random.choice(SHAPES))
            self.lines.append(f"    {name} = {self.array(shape, 1)}")
            self.shapes[name] = shape
        self.block(6, 1)
        for row, (name, shape) in enumerate(self.shapes.items()):
            self.lines.append(
                f"    out[idx, {row}, {'0, ' * (2 - len(shape))}{', '.join(f':{n}' for n in shape)}] = {name}"
            )
        self.lines.append(f"    out[idx, 4] = {self.mixed((3, 3), 1)}")
        return PRELUDE + "\n".join(self.lines) + "\n"


def small_array_kernel(seed):
    """The text of a module with a `kernel`, and its arguments."""
    writer, rng = Writer(seed), np.random.default_rng(seed)
    m, k = rng.integers(0, 16, (THREADS, 2, 3, 3)).astype(writer.dtype), rng.integers(0, 4, (THREADS, 3))
    return writer.source(), [m, k, np.zeros((THREADS, 5, 3, 3)), np.zeros((THREADS, 2), np.int64)]
