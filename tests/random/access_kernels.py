"""Random kernels without races, in the shapes that the optimiser rewrites.

A thread writes only its own cells, and reads others' only in arrays that nobody writes. Atomics are on whole numbers,
so their order does not matter.
"""

import math
import random
from dataclasses import dataclass, field, replace

import numpy as np

from access_layouts import MARGIN, Axis, Operand, overlapping_views, random_buffer, random_view
from typed_statements import indent

DTYPES = ["float32"] * 5 + ["uint8"] * 3 + ["int32"] * 2 + "float64 int8 int16 uint16 uint32 int64 bool float16".split()
PREAMBLE = """\
import math
from cudapy import cuda

def clip(value, low, high):
    if value < low:
        return low
    return min(value, high)
"""


class Body:
    """The statements that one logical thread runs."""

    def __init__(self, rng, coordinates, inputs, outputs, leave):
        self.rng, self.coordinates, self.inputs, self.outputs = rng, coordinates, inputs, outputs
        self.leave = leave  # The statement that ends a logical thread.
        self.variables = {False: [], True: []}  # By whether they are floats.
        self.offsets = []  # Loop variables within the margin.
        self.extras = set()  # The other arrays that the body came to use.
        self.atomic = rng.choice(["add", "add", "add", "max", "min", "or_", "xor"])
        self.name_count = 0

    def pick(self, *choices):
        return self.rng.choice(choices)

    def fresh_name(self):
        self.name_count += 1
        return f"v{self.name_count}"

    def channel(self, operand):
        return self.rng.randrange(operand.channels or 1)

    def own_cell(self, operand):
        offsets = [self.rng.randrange(axis.scale) for axis in operand.axes]
        return operand.element(offsets, self.channel(operand))

    def load(self, real):
        operands = [each for each in self.inputs * 3 + self.outputs if real or each.dtype.kind != "f"]
        if not operands:
            return self.pick(*self.coordinates)
        operand = self.pick(*operands)
        if not operand.margin:
            return self.own_cell(operand)
        # A negative index wraps, so any offset down to -MARGIN is in range; in a flat array too.
        offsets = [self.pick(0, 0, 0, 1, -1, MARGIN, *self.offsets * 5) for _ in operand.axes]
        return operand.element(offsets, self.channel(operand))

    def leaf(self, real):
        roll = self.rng.random()
        if roll < 0.25 and self.variables[real]:
            return self.pick(*self.variables[real])
        if roll < 0.8:
            return self.load(real)
        return self.pick("0.5", "0.1", "t") if real else self.pick("3", "77", "k", *self.coordinates)

    def value(self, real, depth=2):
        if depth == 0 or self.rng.random() < 0.15:
            return self.leaf(real)
        a, b = self.value(real, depth - 1), self.value(real, depth - 1)
        if self.rng.random() < 0.55:
            return f"({a} {self.pick('+', '+', '-', '*')} {b})"
        forms = [f"min({a}, {b})", f"max({a}, {b})", f"abs({a} - {b})", f"clip({a}, -3, 90)"]
        forms.append(f"({a} if {self.condition()} else {b})")
        if real:
            return self.pick(*forms, f"({a} / (abs({b}) + 1.5))", f"math.sqrt(abs({a} * 0.5))", f"(0.3 * {a} + {b})")
        if self.rng.random() < 0.15:
            self.extras.add("table")
            return self.pick(f"table[{a} % len(table)]", f"table[({a} & 31) - 16]")
        divisor = self.pick(2, 3, 8, 64, -5, "k")
        return self.pick(*forms, f"({a} // {divisor})", f"({a} % {divisor})", f"({a} >> 3)", f"({a} ^ {b})")

    def condition(self):
        coordinate = self.pick(*self.coordinates)
        return self.pick(
            f"{self.load(True)} > {self.pick(0, 1, 40, 't')}",
            f"{self.load(False)} % 3 == 0",
            f"{coordinate} {self.pick('<', '>=', '==', '!=')} {self.pick(0, 5, 'k', f'n{coordinate} - 1')}",
            f"{coordinate} % {self.pick(2, 3, 4)} == 1",
        )

    def store(self, operand=None):
        operand = operand or self.pick(*self.outputs)
        value = self.value(operand.dtype.kind == "f")
        return [f"{self.own_cell(operand)} {self.pick('=', '=', '+=')} {value}"]

    def define(self):
        real, name = self.rng.random() < 0.5, self.fresh_name()
        line = f"{name} = {self.value(real)}"
        self.variables[real].append(name)
        return [line]

    def branch(self):
        lines = [f"if {self.condition()}:", *indent(self.pick(self.store, self.update_atomically)())]
        return lines + (["else:", *indent(self.store())] if self.rng.random() < 0.4 else [])

    def early_exit(self):
        return [f"if {self.condition()}:", f"    {self.leave}"]

    def update_atomically(self):
        if self.rng.random() < 0.35:
            self.extras.add("total")
            return [f"cuda.atomic.add(total, 0, {self.value(False, 1)} & 7)"]
        self.extras.add("bins")
        index = self.pick(f"{self.load(False)} & 255", f"{self.value(False, 1)} % len(bins)", "3", "-1")
        return [f"cuda.atomic.{self.atomic}(bins, {index}, {self.pick('1', self.value(False, 1) + ' % 99')})"]

    def window_loop(self, total, real, nested=True):
        offset = self.fresh_name()
        self.offsets.append(offset)
        if nested and self.rng.random() < 0.4:
            body = self.window_loop(total, real, nested=False)
        else:
            term = self.value(real, 1)
            body = [self.pick(f"{total} += {term}", f"{total} = min({total}, {term})")]
        self.offsets.pop()
        return [f"for {offset} in range({self.pick('-1, 2', '3', '2', 'k % 4', '1, -2, -1')}):", *indent(body)]

    def product_loop(self, total, real):
        self.extras |= {"left", "right"}
        step, first, last = self.fresh_name(), self.coordinates[0], self.coordinates[-1]
        term = f"left[{last}, {step}] * {self.pick(f'right[{step}, {first}]', f'right[{step}, 0]', 't')}"
        return [f"for {step} in range({self.pick('left.shape[1]', 'len(right)')}):", f"    {total} += {term}"]

    def data_loop(self, total, real):
        step = self.fresh_name()
        body = [f"if {self.condition()}:", f"    {self.pick('break', 'continue')}"] if self.rng.random() < 0.5 else []
        body += [f"{total} += {step} * {self.value(real, 1)}", *(self.store() if self.rng.random() < 0.3 else [])]
        return [f"for {step} in range({self.pick(self.load(False) + ' % 5', 'k')}):", *indent(body)]

    def reduction(self):
        loop, total = (
            self.pick(self.window_loop, self.window_loop, self.product_loop, self.data_loop),
            self.fresh_name(),
        )
        real = loop == self.product_loop or self.rng.random() < 0.5
        lines = [f"{total} = {self.pick('0', self.leaf(real))}", *loop(total, real)]
        self.variables[real].append(total)
        output = self.pick(*self.outputs)
        result = total if not real or output.dtype.kind == "f" else f"({total} > 1.5)"
        return [*lines, f"{self.own_cell(output)} += {result}"]

    def planted_fault(self, kind):
        """A statement that faults in few threads, or with luck in none."""
        coordinate = self.pick(*self.coordinates)
        place = self.pick(0, 9, 17, f"n{coordinate} - 1", f"n{coordinate}")
        if kind == "assert":
            return [f"assert {coordinate} != {place}"]
        if kind == "divide":
            return [f"{self.own_cell(self.pick(*self.outputs))} = 100 // ({coordinate} - ({place}))"]
        self.extras.add("table")
        return [f"{self.own_cell(self.pick(*self.outputs))} = table[{coordinate} + {self.pick(0, 9, -40)}]"]

    def lines(self, fault):
        kinds = [self.define] * 2 + [self.reduction] * 2 + [self.store, self.branch, self.early_exit]
        lines = [line for _ in range(self.pick(0, 1, 1, 2, 3)) for line in self.pick(*kinds, self.update_atomically)()]
        if fault in ("assert", "divide", "lookup"):
            lines += self.planted_fault(fault)
        return lines + [line for output in self.outputs for line in self.store(output)]


@dataclass
class AccessKernel:
    source: str = ""
    extents: tuple = ()
    block: tuple | None = None  # If given, the launch is kernel[blocks, block].
    buffers: dict = field(default_factory=dict)
    views: dict = field(default_factory=dict)
    scalars: dict = field(default_factory=dict)

    def arguments(self, buffers):
        return [view.of(buffers) for view in self.views.values()] + list(self.scalars.values())

    def launcher(self, kernel):
        if self.block is None:
            return kernel(*self.extents)
        return kernel[tuple(-(-extent // side) for extent, side in zip(self.extents, self.block)), self.block]

    def add_array(self, rng, name, dtype, view):
        self.views[name] = view
        if view.buffer not in self.buffers:
            self.buffers[view.buffer] = random_buffer(rng, view, np.dtype(dtype))


def random_domain(rng):
    rank = rng.choice([1, 1, 2, 2, 2, 3])
    limits = {1: [2500], 2: [150, 70], 3: [40, 20, 9]}[rank]
    round_up = rng.choice([1, 1, 16])
    extents = [rng.randint(1, limit) if rng.random() < 0.9 else rng.randint(1, 4) for limit in limits]
    return {name: -(-extent // round_up) * round_up for name, extent in zip("xyz", extents)}


def random_operand(rng, name, coordinates, written, dtype):
    order = list(reversed(coordinates))
    if rng.random() < 0.25:
        rng.shuffle(order)
    if not written and len(order) > 1 and rng.random() < 0.15:
        order.remove(rng.choice(order))
    axes = [Axis(each, rng.choice([1] * 9 + [2, 3]), backwards=rng.random() < 0.07) for each in order]
    channels, spelling = rng.choice([0] * 8 + [3, 4]), rng.choice(["tuple"] * 4 + ["chained", "flat"])
    margin = 0 if written or rng.random() < 0.4 else rng.choice([MARGIN, 16])
    return Operand(name, np.dtype(dtype), axes, channels, spelling, margin)


def random_operands(rng, coordinates):
    usual = rng.choice(DTYPES)

    def several(prefix, count, written):
        dtypes = [usual if rng.random() < 0.7 else rng.choice(DTYPES) for _ in range(count)]
        return [random_operand(rng, f"{prefix}{i}", coordinates, written, dtypes[i]) for i in range(count)]

    inputs, outputs = several("a", rng.choice([1, 1, 2, 3]), False), several("out", rng.choice([1, 1, 1, 2]), True)
    if rng.random() < 0.2:
        shift = 0 if outputs[0].spelling == "flat" else rng.choice([0, 0, 1, 4])
        inputs[0] = replace(outputs[0], name="a0", shift=shift, alias_of=outputs[0])
    return inputs, outputs


def add_operands(rng, case, operands, domain, short):
    """`short` is an operand that gets one row too few."""
    plain = rng.random() < 0.55
    for operand in operands:
        shape = (operand.alias_of or operand).shape(domain)
        case.scalars |= dict(zip(operand.extent_names(), shape[1:]))
        if operand.spelling == "flat":
            shape = [math.prod(shape)]
        if operand.alias_of:
            case.buffers.pop(operand.alias_of.name)
            case.views[operand.alias_of.name], view = overlapping_views(rng, operand.name, shape, operand.shift)
        else:
            shape[0] = max(0, shape[0] - (operand is short) * (1 + operand.margin))
            view = random_view(rng, operand.name, shape, plain)
        case.add_array(rng, operand.name, operand.dtype, view)


def add_extras(rng, case, names, domain):
    inner, extents = rng.choice([0, 1, 7, 16, 21]), list(domain.values())
    arrays = {
        "table": ("int32", [37]),
        "bins": (rng.choice(["int32", "uint32", "int64"]), [rng.choice([256, 300, 20000])]),
        "total": (rng.choice(["int32", "int64", "float32", "float64"]), [1]),
        "left": ("float32", [extents[-1], inner]),
        "right": ("float32", [inner, extents[0]]),
    }
    for name in sorted(names):
        dtype, shape = arrays[name]
        case.add_array(rng, name, dtype, random_view(rng, name, shape, plain=rng.random() < 0.8))
    if "total" in names:
        case.buffers["total"][:] = 5


def thread_coordinates(rng, case, coordinates):
    """The lines that name the thread's coordinates."""
    if case.block is None and rng.random() < 0.8:
        return [f"{name} = id{name}" for name in coordinates]
    if case.block is None or rng.random() < 0.6:
        return [f"{', '.join(coordinates)} = cuda.grid({len(coordinates)})"]
    return [f"{name} = blockIdx.{name} * blockDim.{name} + threadIdx.{name}" for name in coordinates]


def extents_from_shape(output):
    """Lines that take the domain's extents from an array, in place of the arguments."""
    axes = [(i, axis.coordinate) for i, axis in enumerate(output.axes) if axis.scale == 1]
    return [f"n{coordinate} = {output.name}.shape[{i}]" for i, coordinate in axes]


def guarded(rng, style, coordinates, body):
    if style == "none":
        return body
    if style == "stride":
        return ["for x in range(x, nx, step):", *indent(guarded(rng, "if", coordinates[1:], body))]
    if not coordinates:
        return body
    if style == "return":
        return [f"if {' or '.join(f'{name} >= n{name}' for name in coordinates)}:", "    return", *body]
    test = "0 < {0} < n{0} - 1" if style == "interior" else rng.choice(["{0} < n{0}", "n{0} > {0}", "{0} <= n{0} - 1"])
    return [f"if {' and '.join(map(test.format, coordinates))}:", *indent(body)]


def access_kernel(seed):
    rng, case = random.Random(seed), AccessKernel()
    domain = random_domain(rng)
    coordinates = list(domain)
    style = rng.choice(["if", "if", "return", "return", "interior", "none", "stride"])
    fault = rng.choice(["assert", "divide", "lookup", "short", "short"]) if rng.random() < 0.15 else None

    inputs, outputs = random_operands(rng, coordinates)
    body = Body(rng, coordinates, inputs, outputs, leave="continue" if style == "stride" else "return")
    shaped = [each for each in outputs if each.spelling != "flat" and fault != "short"]
    lines = guarded(rng, style, coordinates, body.lines(fault))
    if shaped and rng.random() < 0.6:
        lines = extents_from_shape(shaped[0]) + lines

    add_operands(rng, case, outputs + inputs, domain, rng.choice(inputs + outputs) if fault == "short" else None)
    add_extras(rng, case, body.extras, domain)
    case.scalars |= {f"n{name}": extent for name, extent in domain.items()}
    case.scalars |= {"k": rng.randint(1, 9), "t": rng.uniform(-2, 2)}

    surplus = [0, 0, 0, -3] if style == "none" else [0, 0, 0, -3, 5, 40]
    case.extents = tuple(max(1, extent + rng.choice(surplus)) for extent in domain.values())
    if style != "none" and rng.random() < 0.3:
        blocks = {1: [(256,), (64,), (100,)], 2: [(16, 16), (32, 8), (5, 7)], 3: [(8, 8, 4), (32, 2, 1)]}
        case.block = rng.choice(blocks[len(domain)])
    start = thread_coordinates(rng, case, coordinates)
    if style == "stride":
        case.extents = (rng.randint(1, case.extents[0]), *case.extents[1:])
        start.append("step = cuda.gridsize(1)")

    header = f"def kernel({', '.join([*case.views, *case.scalars])}):"
    case.source = "\n".join([PREAMBLE, header, *indent(start + lines)]) + "\n"
    return case
