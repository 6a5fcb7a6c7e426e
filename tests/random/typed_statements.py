"""Random statements on numbers. Each method gives the lines of one; a variable keeps its kind while it is in scope."""

from reference_run import LOW_BITS
from typed_expressions import (
    FLOAT,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INPUTS,
    INT,
    INT64,
    NARROW_CASTS,
    UINT64,
    WIDE,
    Expressions,
    no_accumulation,
)

COLUMNS = 12


def indent(lines):
    return ["    " + line for line in lines]


def output_for(kind):
    return "reals" if kind in FLOATS else "words" if kind in (WIDE, UINT64) else "ints"


class Statements(Expressions):
    def __init__(self, rng, module, result=None):
        super().__init__(rng, module)
        self.result = result  # The kind that a helper returns.
        self.has_arrays = result is None
        self.loop_depth = 0

    def value(self, kind):
        text = self.expression(kind, self.pick(1, 2, 2, 3))
        return no_accumulation(kind, text) if self.loop_depth else text

    def declare(self, kind):
        name = self.fresh_name()
        self.variables[name] = kind
        return name

    def block(self, depth, count):
        outer = dict(self.variables)
        lines = [line for _ in range(count) for line in self.statement(depth)]
        self.variables = outer
        return indent(lines)

    def simple_statements(self):
        simple = [self.define, self.define, self.assign, self.update, self.update, self.unpack, self.leave, self.hash]
        return simple + ([self.store, self.store] if self.has_arrays else [])

    def statement(self, depth):
        if depth > 0 and self.chance(0.4):
            compound = self.branch, self.joining_branch, self.loop, self.loop, self.accumulator, self.hashing_loop
            return self.pick(*compound)(depth - 1)
        return self.hazard() if self.takes_risk() else self.pick(*self.simple_statements())()

    def define(self):
        kind = self.any_kind()
        value = self.value(kind)
        name = self.declare(kind)
        if kind != INT or self.chance(0.85):
            return [f"{name} = {value}"]
        self.frozen.add(name)
        return [f"{name}: {self.pick(*NARROW_CASTS)} = {value}"]

    def assign(self):
        kind = self.any_kind()
        names = self.names_of(kind, assignable=True)
        return [f"{self.pick(*names)} = {self.value(kind)}"] if names else self.define()

    def update(self):
        kind = self.pick(INT, INT, INT64, UINT64, FLOAT, FLOAT32, FLOAT64)
        names = self.names_of(kind, assignable=True)
        if not names:
            return self.define()
        op = self.pick("+", "-", "*", *(["+", "/"] if kind in FLOATS else ["^", "|", "//", "%"]))
        value = self.divisor(kind, 1) if op in ("//", "%") else self.value(self.partner(kind))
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
        array, op = output_for(kind), self.pick("=", "+=", "-=")
        if kind in (INT, INT64, UINT64) and self.chance(0.4) or (kind in FLOATS and self.takes_risk()):
            array = "narrow"
        elif kind in FLOATS and self.chance(0.3):
            array, op = "singles", "=" if kind == FLOAT64 else op
        column = self.pick(self.rng.randrange(-COLUMNS, COLUMNS), f"count(calls) % {COLUMNS}")
        target = self.pick(f"{array}[idx, {column}]", f"{array}[idx][{column}]")
        return [f"{target} {op} {self.value(kind)}"]

    def finish_hash(self, value):
        if self.has_arrays and self.chance(0.15):
            return [f"narrow[idx, {self.rng.randrange(COLUMNS)}] {self.pick('=', '+=', '^=')} {value}{LOW_BITS}"]
        text, kind = self.low_bits(value)
        return [f"{self.declare(kind)} = {text}{LOW_BITS}"]

    def hash(self):
        return self.finish_hash(self.mixture(self.pick(1, 2, 3)))

    def hashing_loop(self, depth):
        """The state grows without bound, or is cut at each step by a mask or by its declared type."""
        state, form = self.fresh_name(), self.pick("free", "masked", "declared")
        start = self.pick("5381", "idx", "0xCBF29CE484222325")
        step = self.mixture(self.pick(1, 2), state)
        if form == "masked":
            step = f"{step} & {self.pick('0xFFFFFFFF', '0xFFFFFFFFFFFFFFFF')}"
        lines = [f"{state}{': cp.uint32' if form == 'declared' else ''} = {start}{LOW_BITS}"]
        lines += [f"for _ in range({self.unknown(INT)} % 6):", f"    {state} = {step}{LOW_BITS}"]
        if form != "free":
            lines.append(f"    {state} ^= {state} >> {self.pick(7, 15, 29, 33)}{LOW_BITS}")
        return lines + self.finish_hash(state)

    def leave(self):
        if self.loop_depth:
            action = self.pick("break", "continue")
        elif self.result is not None:
            action = f"return {self.value(self.result)}"
        else:
            return [f"if idx == {self.rng.randrange(self.module.threads)}:", "    return"]
        return [f"if {self.condition(1)}:", f"    {action}"]

    def hazard(self):
        if self.chance(0.5):
            return [f"assert {self.condition(1)}"]
        sometimes = self.fresh_name()
        lines = [f"if {self.unknown(INT)} % 4 != 1:", f"    {sometimes} = {self.value(INT)}"]
        return [*lines, f"{self.declare(INT)} = {sometimes} + 1"]

    def branch(self, depth):
        lines = [f"if {self.condition(2)}:", *self.block(depth, self.pick(1, 2))]
        if self.chance(0.25):
            lines += [f"elif {self.condition(1)}:", *self.block(depth, 1)]
        return lines + (["else:", *self.block(depth, 1)] if self.chance(0.5) else [])

    def joining_branch(self, depth):
        """Two paths make a new variable. An int that joins an int64 becomes one."""
        kind, name, test = self.any_kind(), self.fresh_name(), self.condition(2)
        first = self.value(kind)
        second = f"«cp.int64»({self.value(INT)})" if kind == INT64 else self.value(kind)
        lines = [f"if {test}:", *self.block(depth, 1), f"    {name} = {first}", "else:", f"    {name} = {second}"]
        self.variables[name] = kind
        return lines

    def accumulator(self, depth):
        """Of products, in an element or in a variable that starts as an int. The loop runs at least once."""
        kind = self.pick(*FLOATS)
        header = f"for _ in range({self.unknown(INT)} % 4 + 1):"
        factor = self.without_assignments(lambda: self.value(self.partner(kind)))
        product, name = f"{self.unknown(kind)} * {factor}", self.declare(kind)
        self.frozen.add(name)
        target = name
        if self.has_arrays and kind != FLOAT and self.chance(0.25):
            target = f"{'singles' if kind == FLOAT32 else 'reals'}[idx, {self.rng.randrange(COLUMNS)}]"
        step = self.pick(
            "{0} += {1}", "{0} += {1}", "{0} -= {1}", "{0} = {0} + {1}", "{0} = {1} + {0}", "{0} = {0} - {1}"
        )
        start = f"{name} = {self.pick('0', '1', 'idx', '16777217')}"
        if target != name:
            start = f"{name} = {self.literal(kind)}"
        return [start, header, f"    {step.format(target, product)}", *self.loop_body(depth)]

    def loop_body(self, depth):
        self.loop_depth += 1
        lines = self.block(depth, self.pick(1, 2))
        self.loop_depth -= 1
        return lines

    def range_text(self):
        def bound():
            kind = self.pick(INT, INT, INT64)
            return self.pick(f"{self.unknown(kind)} % 7 - 2", f"{self.expression(INT, 1)} % 5", self.rng.randint(-3, 5))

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
            kind, step = self.pick(*INPUTS), self.module.threads // 3
            part = self.pick("idx : idx + 3", f"idx :: {step}", "idx - 3 : idx", f"idx :: -{step}")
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

    def kernel_body(self):
        body = [line for _ in range(2) for line in self.define()]
        body += [line for _ in range(self.rng.randint(3, 6)) for line in self.statement(2)]
        for column, (name, kind) in enumerate(self.variables.items()):
            body += self.results_of(name, kind, column % COLUMNS)
        return body

    def results_of(self, name, kind, column):
        return [f"{output_for(kind)}[idx, {column}] = {name}{LOW_BITS * (kind == WIDE)}"]
