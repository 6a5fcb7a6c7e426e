"""Random expressions of a wanted type.

Text between « and » is for the reference alone. It spells out the conversions that the language makes where paths
meet, which CPython cannot know, since it sees only the path that ran.
"""

from reference_numbers import Kind

BOOL, INT, UINT64, FLOAT, FLOAT32, FLOAT64 = Kind
THREADS = 16
INPUTS = {
    BOOL: {"flags": "bool"},
    INT: {"i8": "int8", "u8": "uint8", "i32": "int32", "u32": "uint32", "i64": "int64"},
    UINT64: {"u64": "uint64"},
    FLOAT32: {"f32": "float32"},
    FLOAT64: {"f64": "float64"},
}
EDGE_INTEGERS = [255, 256, 46341, 2**24 + 1, 2**31 - 1, 2**31, 2**32, 2**40 + 3, 2**63 - 1]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


def joined(kind, text):
    return f"«join('{kind.name}', »{text}«)»"


class Expressions:
    def __init__(self, rng, helpers, risky):
        self.rng = rng
        self.helpers = helpers  # (name, parameter kinds, result kind)
        self.risky = risky  # Whether the kernel may fault.
        self.variables = {}  # Those in scope, with their kinds.
        self.frozen = set()  # Variables that must not be assigned.
        self.has_arrays = True
        self.may_assign = True  # Whether := is allowed here.
        self.name_count = 0

    def fresh_name(self):
        self.name_count += 1
        return f"v{self.name_count}"

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def takes_risk(self):
        return self.risky and self.chance(0.15)

    def any_kind(self):
        return self.pick(BOOL, INT, INT, INT, INT, UINT64, FLOAT, FLOAT32, FLOAT32, FLOAT64)

    def kinds_joining_to(self, kind):
        pair = [kind, self.pick(kind, *(lower for lower in Kind if lower <= kind))]
        self.rng.shuffle(pair)
        return pair

    def names_of(self, kind, assignable=False):
        return [
            name for name, has in self.variables.items() if has == kind and not (assignable and name in self.frozen)
        ]

    def literal(self, kind):
        if kind == BOOL:
            return self.pick("True", "False")
        if kind == INT:
            return f"({self.pick(*EDGE_INTEGERS) if self.chance(0.15) else self.rng.randint(-9, 12)})"
        if kind == UINT64:
            return self.pick("0x9E3779B97F4A7C15", str(2**63), str(2**64 - 1), "cp.uint64(5)")
        text = self.pick("0.0", "0.1", "0.5", "1.0", "(-2.5)", "3.0", "1e-3", "0.3333333333333333", "16777217.0")
        return text if kind == FLOAT else f"cp.{kind.name.lower()}({text})"

    def index(self, depth):
        if self.takes_risk():
            return f"idx + {self.unknown(INT)} % 3"
        if depth <= 0 or self.chance(0.5):
            return self.pick("idx", "idx", "idx - 1", "-1 - idx", "idx // 2")
        return f"{self.expression(INT, depth - 1)} % {2 * THREADS} - {THREADS}"

    def unknown(self, kind, depth=0):
        """A value that the compiler cannot know."""
        if self.has_arrays and kind in INPUTS and self.chance(0.85):
            return f"{self.pick(*INPUTS[kind])}[{self.index(depth)}]"
        if kind == INT:
            return self.pick("idx", "(idx - 7)", *(["n", "len(i8)", "calls[idx]"] if self.has_arrays else []))
        if kind == FLOAT:
            return self.pick("((idx - 5) / 3)", "t" if self.has_arrays else "float(idx)")
        return "(idx % 3 == 1)" if kind == BOOL else f"cp.{kind.name.lower()}(idx * 3 - 4)"

    def leaf(self, kind, depth=0):
        if self.names_of(kind) and self.chance(0.55):
            return self.pick(*self.names_of(kind))
        return self.literal(kind) if self.chance(0.35) else self.unknown(kind, depth)

    def condition(self, depth):
        """Never constant, since a branch that cannot run has no say in a type."""
        left = self.unknown(self.any_kind(), depth)
        return f"({left} {self.pick(*COMPARISONS)} {self.expression(self.any_kind(), depth - 1)})"

    def expression(self, kind, depth):
        if depth <= 0 or self.chance(0.15):
            return self.leaf(kind, depth)
        if self.chance(0.3):
            return self.pick(self.conditional, self.short_circuit, self.extreme, self.call, self.walrus)(
                kind, depth - 1
            )
        if kind == BOOL:
            return self.boolean(depth - 1)
        if self.chance(0.25):
            return self.conversion(kind, depth - 1)
        return self.integer(kind, depth - 1) if kind < FLOAT else self.real(kind, depth - 1)

    def conditional(self, kind, depth):
        a, b = (self.expression(each, depth) for each in self.kinds_joining_to(kind))
        return joined(kind, f"({a} if {self.condition(depth)} else {b})")

    def short_circuit(self, kind, depth):
        a, b = self.kinds_joining_to(kind)
        return joined(kind, f"({self.unknown(a, depth)} {self.pick('and', 'or')} {self.expression(b, depth)})")

    def extreme(self, kind, depth):
        kinds = [kind, kind] if kind == UINT64 else self.kinds_joining_to(kind)
        return f"{self.pick('min', 'max')}({', '.join(self.expression(each, depth) for each in kinds)})"

    def call(self, kind, depth):
        if kind == INT and self.has_arrays and self.chance(0.4):
            return "count(calls)"
        helpers = [helper for helper in self.helpers if helper[2] == kind]
        if not helpers:
            return self.leaf(kind, depth)
        name, parameters, _ = self.pick(*helpers)
        return f"{name}({', '.join(self.expression(each, depth) for each in parameters)})"

    def walrus(self, kind, depth):
        names = self.names_of(kind, assignable=True)
        if not names or not self.may_assign:
            return self.leaf(kind, depth)
        return f"({self.pick(*names)} := {self.expression(kind, depth)})"

    def without_assignments(self, make):
        before, self.may_assign = self.may_assign, False
        text = make()
        self.may_assign = before
        return text

    def generator(self, kind, depth):
        name, stop = self.fresh_name(), self.unknown(INT)
        self.variables[name] = INT
        item = self.without_assignments(lambda: self.expression(kind, depth))
        del self.variables[name]
        return f"{item} for {name} in range({stop} % 4)"

    def boolean(self, depth):
        def operand():
            return self.expression(self.any_kind(), depth)

        def guarded_index():
            i = self.pick("idx + 3", "2 * idx", "idx * idx")
            return f"({i} < len(i32) and i32[{i}] > {operand()})" if self.has_arrays else self.condition(depth)

        return self.pick(
            lambda: f"({operand()} {self.pick(*COMPARISONS)} {operand()})",
            lambda: f"({operand()} {self.pick(*COMPARISONS)} {operand()} {self.pick(*COMPARISONS)} {operand()})",
            lambda: f"({self.expression(BOOL, depth)} {self.pick('&', '|', '^')} {self.expression(BOOL, depth)})",
            lambda: (
                f"({self.expression(INT, depth)} {self.pick('in', 'not in')} (0, {self.expression(INT, depth)}, -1))"
            ),
            lambda: self.pick(f"(not {operand()})", f"bool({operand()})", f"(~{self.expression(BOOL, depth)})"),
            lambda: f"math.isnan({self.expression(self.pick(FLOAT, FLOAT32, FLOAT64), depth)})",
            lambda: f"{self.pick('any', 'all')}({self.generator(BOOL, depth)})",
            guarded_index,
        )()

    def divisor(self, kind, depth):
        if self.takes_risk():
            return self.unknown(kind)
        if kind == INT and self.chance(0.5):
            return f"({self.pick(1, 2, 3, 7, 8, 64, 1000, -1, -2, -3, -8)})"
        return f"({self.expression(kind, depth)} | 1)"

    def integer(self, kind, depth):
        op = self.pick("+", "+", "-", "-", "*", "*", "//", "//", "%", "%", "&", "|", "^", "<<", ">>", "**", "unary")
        left = self.expression(kind, depth)
        if op == "unary":
            sign = self.pick("-", "~", "abs")
            # Minus 2**63 is the least int64, and so is not of this kind.
            return f"({'~' if left == str(2**63) else sign}({left}))"
        if op in ("//", "%"):
            return f"({left} {op} {self.divisor(kind, depth)})"
        if op in ("<<", ">>"):
            count = self.pick(str(self.pick(1, 3, 8, 31, 32, 63, 64)), f"({self.expression(INT, depth)} % 70)")
            return f"({left} {op} {self.unknown(INT) if self.takes_risk() else count})"
        if op == "**":
            return f"({left} ** {self.pick('2', '3', '(idx % 5)')})"
        operands = [left, self.expression(self.pick(BOOL, INT, kind, kind), depth)]
        self.rng.shuffle(operands)
        return f"({operands[0]} {op} {operands[1]})"

    def real(self, kind, depth):
        op = self.pick("+", "+", "-", "-", "*", "*", "*", "/", "//", "%", "unary")
        if op == "unary":
            return f"({self.pick('-', 'abs', 'math.fabs', 'math.sqrt')}({self.expression(kind, depth)}))"
        a, b = (self.expression(each, depth) for each in self.kinds_joining_to(kind))
        return f"({a} {op} {b})"

    def conversion(self, kind, depth):
        if kind == FLOAT and self.chance(0.5):
            return f"({self.expression(INT, depth)} % 1000 / {self.unknown(INT)})"
        if kind >= FLOAT:
            name = "float" if kind == FLOAT else f"cp.{kind.name.lower()}"
            return f"{name}({self.expression(self.any_kind(), depth)})"
        if kind == UINT64:
            return f"cp.uint64({self.expression(INT, depth)})"
        if self.chance(0.15):
            return f"sum({self.generator(INT, depth)})"
        if self.chance(0.3):
            value = f"max(-1e6, min(1e6, {self.expression(self.pick(FLOAT, FLOAT32, FLOAT64), depth)}))"
            return f"{self.pick('int', 'round', 'math.floor', 'math.ceil', 'math.trunc')}({value})"
        name = self.pick("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64")
        return f"cp.{name}({self.expression(self.pick(BOOL, INT, INT, UINT64), depth)})"
