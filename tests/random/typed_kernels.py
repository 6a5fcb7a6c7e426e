"""Random well-typed kernels, in which each thread writes only its own row of each output."""

import random
import re
from dataclasses import dataclass

import numpy as np

from typed_expressions import (
    BOOL,
    EDGE_INTEGERS,
    FLOAT,
    FLOAT32,
    FLOAT64,
    INPUTS,
    INT,
    THREADS,
    UINT64,
    Expressions,
    joined,
)

OUTPUTS = ["ints", "narrow", "reals", "calls"]
COLUMNS = 12
PREAMBLE = """\
import math
import cudapy as cp

def count(calls):
    calls[idx] += 1
    return calls[idx]
"""


def indent(lines):
    return ["    " + line for line in lines]


class Statements(Expressions):
    """Each method gives the lines of one statement. A variable keeps its kind for as long as it is in scope."""

    def __init__(self, rng, helpers, risky, result=None):
        super().__init__(rng, helpers, risky)
        self.result = result  # The kind that a helper returns.
        self.has_arrays = result is None
        self.loop_depth = 0

    def value(self, kind):
        return self.expression(kind, self.pick(1, 2, 2, 3))

    def declare(self, kind):
        name = self.fresh_name()
        self.variables[name] = kind
        return name

    def block(self, depth, count):
        outer = dict(self.variables)
        lines = [line for _ in range(count) for line in self.statement(depth)]
        self.variables = outer
        return indent(lines)

    def statement(self, depth):
        simple = [self.define, self.define, self.assign, self.update, self.update, self.unpack, self.leave]
        simple += [self.store, self.store] if self.has_arrays else []
        if depth > 0 and self.chance(0.4):
            return self.pick(self.branch, self.joining_branch, self.loop, self.loop, self.accumulator)(depth - 1)
        return self.hazard() if self.takes_risk() else self.pick(*simple)()

    def define(self):
        kind = self.any_kind()
        value = self.value(kind)
        name = self.declare(kind)
        if kind != INT or self.chance(0.85):
            return [f"{name} = {value}"]
        self.frozen.add(name)
        width = self.pick("cp.uint8", "cp.int16", "cp.int32", "cp.uint32")
        return [f"{name}: {width} = «{width}(»{value}«)»"]

    def assign(self):
        kind = self.any_kind()
        names = self.names_of(kind, assignable=True)
        return [f"{self.pick(*names)} = {self.value(kind)}"] if names else self.define()

    def update(self):
        kind = self.pick(INT, INT, UINT64, FLOAT, FLOAT32, FLOAT64)
        names = self.names_of(kind, assignable=True)
        if not names:
            return self.define()
        op = self.pick("+", "-", "*", *(["^", "|", "//", "%"] if kind < FLOAT else ["+", "/"]))
        value = self.divisor(kind, 1) if op in ("//", "%") else self.value(self.kinds_joining_to(kind)[0])
        return [f"{self.pick(*names)} {op}= {value}"]

    def unpack(self):
        names = self.names_of(INT, assignable=True)
        if len(names) < 2:
            value = f"divmod({self.value(INT)}, {self.divisor(INT, 1)})"
            return [f"{self.declare(INT)}, {self.declare(INT)} = {value}"]
        a, b = self.rng.sample(names, 2)
        return [self.pick(f"{a}, {b} = {b}, {a} + {self.value(INT)}", f"{a} = {b} = {self.value(INT)}")]

    def store(self):
        kind = self.any_kind()
        array = self.pick("ints", "narrow", "reals") if kind < FLOAT else "reals"
        column = self.pick(self.rng.randrange(-COLUMNS, COLUMNS), f"count(calls) % {COLUMNS}")
        target = self.pick(f"{array}[idx, {column}]", f"{array}[idx][{column}]")
        return [f"{target} {self.pick('=', '+=', '-=')} {self.value(kind)}"]

    def leave(self):
        if self.loop_depth:
            action = self.pick("break", "continue")
        elif self.result is not None:
            action = f"return {joined(self.result, self.value(self.kinds_joining_to(self.result)[0]))}"
        else:
            return [f"if idx == {self.rng.randrange(THREADS)}:", "    return"]
        return [f"if {self.condition(1)}:", f"    {action}"]

    def hazard(self):
        if self.chance(0.5):
            return [f"assert {self.condition(1)}"]
        sometimes = self.fresh_name()
        lines = [f"if {self.condition(1)}:", f"    {sometimes} = {self.value(INT)}"]
        return [*lines, f"{self.declare(INT)} = {sometimes} + 1"]

    def branch(self, depth):
        lines = [f"if {self.condition(2)}:", *self.block(depth, self.pick(1, 2))]
        if self.chance(0.25):
            lines += [f"elif {self.condition(1)}:", *self.block(depth, 1)]
        return lines + (["else:", *self.block(depth, 1)] if self.chance(0.5) else [])

    def joining_branch(self, depth):
        """The two paths give a new variable different kinds."""
        kind, name, test = self.any_kind(), self.fresh_name(), self.condition(2)
        first, second = (f"    {name} = {joined(kind, self.value(each))}" for each in self.kinds_joining_to(kind))
        lines = [f"if {test}:", *self.block(depth, 1), first, "else:", second]
        self.variables[name] = kind
        return lines

    def accumulator(self, depth):
        """A variable that starts as an int, and becomes a float in a loop."""
        kind = self.pick(FLOAT, FLOAT32, FLOAT64)
        header = f"for _ in range({self.unknown(INT)} % 5):"
        name = self.declare(kind)
        start = f"{name} = {joined(kind, self.pick('0', '1', 'idx', '16777217'))}"
        return [start, header, f"    {name} += {self.unknown(kind)} * {self.value(kind)}", *self.loop_body(depth)]

    def loop_body(self, depth):
        self.loop_depth += 1
        lines = self.block(depth, self.pick(1, 2))
        self.loop_depth -= 1
        return lines

    def range_text(self):
        def bound():
            return self.pick(f"{self.unknown(INT)} % 7 - 2", f"{self.expression(INT, 1)} % 5", self.rng.randint(-3, 5))

        step = self.pick(1, 2, 3, -1, -2, f"({self.unknown(INT)} % 5 - 2 or 1)")
        if self.takes_risk():
            step = "idx % 7 - 3"
        return self.pick(f"range({bound()})", f"range({bound()}, {bound()})", f"range({bound()}, {bound()}, {step})")

    def loop_header(self):
        form = self.pick("range", "range", "reused", "while", "tuple", "slice")
        if form == "while":
            test = self.condition(1)
            name = self.declare(INT)
            self.frozen.add(name)
            return [f"{name} = 0", f"while {name} < 4 and {test}:", f"    {name} += 1"]
        if form == "tuple":
            kind = self.any_kind()
            items = f"({self.value(kind)}, {self.leaf(kind)})"
            return [f"for {self.declare(INT)}, {self.declare(kind)} in enumerate({items}):"]
        if form == "slice" and self.has_arrays:
            kind = self.pick(*INPUTS)
            part = self.pick("idx : idx + 3", "idx :: 5", "idx - 3 : idx", "idx :: -4")
            return [f"for {self.declare(kind)} in {self.pick(*INPUTS[kind])}[{part}]:"]
        numbers = self.range_text()
        reusable = self.names_of(INT, assignable=True) if form == "reused" else []
        name = self.pick(*reusable) if reusable else self.declare(INT)
        return [f"for {name} in {f'reversed({numbers})' if self.chance(0.15) else numbers}:"]

    def loop(self, depth):
        outer = dict(self.variables)
        lines = self.loop_header() + self.loop_body(depth)
        self.variables = outer
        return lines + (["else:", *self.block(0, 1)] if self.chance(0.2) else [])

    def helper(self, name):
        parameters = [self.any_kind() for _ in range(self.pick(1, 2, 3))]
        header = f"def {name}({', '.join(map(self.declare, parameters))}):"
        body = [line for _ in range(self.pick(0, 1, 2)) for line in self.statement(1)]
        return parameters, [header, *indent([*body, f"return {self.value(self.result)}"]), ""]

    def kernel(self, parameters):
        body = [line for _ in range(2) for line in self.define()]
        body += [line for _ in range(self.rng.randint(3, 6)) for line in self.statement(2)]
        for column, (name, kind) in enumerate(self.variables.items()):
            body.append(f"{'ints' if kind < FLOAT else 'reals'}[idx, {column % COLUMNS}] = {name}")
        return [f"def kernel({', '.join(parameters)}):", *indent(body)]


def random_elements(rng, dtype):
    """Mostly small values, and some at the edges of the type."""
    if dtype.kind == "f":
        edges = [0.0, -0.0, 0.5, 2.5, -1.5, 1e20, 1e-20, np.inf, np.nan]
        return [rng.choice(edges) if rng.random() < 0.2 else rng.uniform(-9, 9) for _ in range(THREADS)]
    if dtype.kind == "b":
        return [rng.random() < 0.5 for _ in range(THREADS)]
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    edges = [low, high, rng.randint(low, high), *(edge for edge in EDGE_INTEGERS if edge <= high)]
    return [rng.choice(edges) if rng.random() < 0.25 else rng.randint(max(low, -20), 20) for _ in range(THREADS)]


def random_arguments(rng):
    dtypes = {name: np.dtype(dtype) for arrays in INPUTS.values() for name, dtype in arrays.items()}
    arguments = {name: np.array(random_elements(rng, dtype), dtype) for name, dtype in dtypes.items()}
    narrow = rng.choice(["bool", "int8", "uint8", "int16", "int32", "uint32", "uint64", "float32"])
    for name, dtype in {"ints": "int64", "narrow": narrow, "reals": "float64"}.items():
        arguments[name] = np.ones((THREADS, COLUMNS), dtype)
    return arguments | {"calls": np.zeros(THREADS, np.int32), "n": rng.randint(-9, 99), "t": rng.uniform(-3, 3)}


@dataclass
class TypedKernel:
    source: str
    reference_source: str
    arguments: dict


def typed_kernel(seed):
    rng = random.Random(seed)
    risky = rng.random() < 0.15
    arguments, helpers, lines = random_arguments(rng), [], [PREAMBLE]
    for number in range(rng.choice([0, 1, 2])):
        result = rng.choice([BOOL, INT, INT, FLOAT, FLOAT32, FLOAT64])
        parameters, text = Statements(rng, list(helpers), risky, result).helper(f"helper{number}")
        helpers.append((f"helper{number}", parameters, result))
        lines += text
    text = "\n".join(lines + Statements(rng, helpers, risky).kernel(arguments)) + "\n"
    return TypedKernel(re.sub("«.*?»", "", text), re.sub("[«»]", "", text), arguments)
