"""Random expressions of a wanted kind.

CPython sees only the path that ran, while a kernel converts where paths meet. So values of two kinds meet only where
that cannot be told, or where the text between « and », which is for the reference alone, applies the stated rule.

An int64 or a uint64 is never an operand beside a Python float, a float32 or the other of the two, nor of `/`, and its
divisor is never zero: there the language has rules of its own, which tests/language covers.
"""

import enum
import itertools
from dataclasses import dataclass, field

# INT and FLOAT are Python's. WIDE is a Python int from 0 to 2**64 - 1, as a hash gives.
Kind = enum.Enum("Kind", "BOOL INT WIDE INT64 UINT64 FLOAT FLOAT32 FLOAT64")
BOOL, INT, WIDE, INT64, UINT64, FLOAT, FLOAT32, FLOAT64 = Kind
FLOATS = FLOAT, FLOAT32, FLOAT64
# What can be the other operand, and leave the kind as it is.
PARTNERS = {
    INT: [BOOL, INT, INT],
    INT64: [BOOL, INT, INT],
    UINT64: [BOOL, WIDE],
    FLOAT: [BOOL, INT, INT],
    FLOAT32: [BOOL, INT, FLOAT, FLOAT],
    FLOAT64: [INT, INT64, UINT64, FLOAT, FLOAT32],
}
INPUTS = {
    BOOL: {"flags": "bool"},
    INT: {"i8": "int8", "u8": "uint8", "i32": "int32", "u32": "uint32", "int_list": int},
    INT64: {"i64": "int64"},
    UINT64: {"u64": "uint64"},
    FLOAT: {"float_list": float},
    FLOAT32: {"f32": "float32", "f16": "float16"},
    FLOAT64: {"f64": "float64"},
}
FIELDS = {FLOAT64: "x", FLOAT32: "w", INT: "tag", INT64: "key"}
EDGE_INTEGERS = [255, 256, 46341, 2**24 + 1, 2**31 - 1, 2**31, 2**32, 2**40 + 3, 2**62, 2**63 - 1]
MULTIPLIERS = [31, 16777619, 2654435761, 0x100000001B3, 6364136223846793005, 0x9E3779B97F4A7C15]
NARROW_CASTS = "cp.int8", "cp.uint8", "cp.int16", "cp.uint16", "cp.int32", "cp.uint32"
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


@dataclass
class Module:
    """What the functions of one kernel share."""

    threads: int
    risky: bool  # Whether faults are planted.
    rare_forms: bool  # Whether it may have lists and records in forms that can be refused.
    helpers: list = field(default_factory=list)  # (name, parameter kinds, result kind)
    may_be_refused: bool = False
    numbers: itertools.count = field(default_factory=itertools.count)


def no_accumulation(kind, text):
    """Keeps a loop from adding a product by chance, where the text would not show whether that is an accumulation."""
    return f"({text} / 3)" if kind in FLOATS and ("*" in text or "helper" in text) else text


class Expressions:
    def __init__(self, rng, module):
        self.rng, self.module = rng, module
        self.variables = {}  # Those in scope, with their kinds.
        self.frozen = set()  # Variables that must not be assigned.
        self.has_arrays = True
        self.may_assign = True  # Whether := is allowed here.

    def fresh_name(self):
        return f"v{next(self.module.numbers)}"

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def takes_risk(self):
        return self.module.risky and self.chance(0.15)

    def any_kind(self):
        return self.pick(BOOL, INT, INT, INT, INT, INT64, UINT64, FLOAT, FLOAT32, FLOAT32, FLOAT64)

    def partner(self, kind):
        return kind if self.chance(0.5) else self.pick(*PARTNERS.get(kind, [kind]))

    def operands(self, kind, depth):
        pair = [self.expression(kind, depth), self.expression(self.partner(kind), depth)]
        self.rng.shuffle(pair)
        return pair

    def names_of(self, kind, assignable=False):
        return [
            name for name, has in self.variables.items() if has == kind and not (assignable and name in self.frozen)
        ]

    def literal(self, kind):
        if kind == BOOL:
            return self.pick("True", "False")
        if kind == WIDE:
            return self.pick("0x9E3779B97F4A7C15", str(2**63), "(2**64 - 1)", "(1 << 63)", "5")
        if kind not in FLOATS:
            number = self.pick(*EDGE_INTEGERS) if self.chance(0.1) else self.rng.randint(-9, 12)
            return f"({number})" if kind == INT else f"cp.{kind.name.lower()}({number})"
        text = self.pick("0.0", "0.1", "0.5", "1.0", "(-2.5)", "3.0", "1e-3", "0.3333333333333333", "16777217.0")
        if self.chance(0.03):
            text = self.pick("float(6 * 10**23)", "(3**50 * 1.0)", "float(2**64 - 1)", "(-(1 << 70) / 8)")
        return text if kind == FLOAT else f"cp.{kind.name.lower()}({text})"

    def index(self, depth):
        if self.takes_risk():
            return f"idx + {self.unknown(INT)} % 3"
        if depth <= 0 or self.chance(0.5):
            return self.pick("idx", "idx", "idx - 1", "-1 - idx", "idx // 2")
        threads = self.module.threads
        return f"{self.expression(self.pick(INT, INT, INT64), depth - 1)} % {2 * threads} - {threads}"

    def unknown(self, kind, depth=0):
        """A value that the compiler cannot know."""
        if self.has_arrays and kind in INPUTS and self.chance(0.85):
            return f"{self.pick(*INPUTS[kind])}[{self.index(depth)}]"
        if kind == INT:
            return self.pick("idx", "(idx - 7)", *(["n", "len(i8)", "calls[idx]"] if self.has_arrays else []))
        if kind == WIDE:
            return self.pick(f"int({self.unknown(UINT64)})", f"({self.unknown(INT)} & 0xFFFF)")
        if kind == FLOAT:
            return self.pick("((idx - 5) / 3)", "t" if self.has_arrays else "float(idx)")
        return "(idx % 3 == 1)" if kind == BOOL else f"cp.{kind.name.lower()}(idx * 3 - 4)"

    def leaf(self, kind, depth=0):
        records = self.names_of("element") + self.names_of("struct")
        if records and kind in FIELDS and self.chance(0.3):
            return f"{self.pick(*records)}.{FIELDS[kind]}"
        if self.names_of(kind) and self.chance(0.55):
            return self.pick(*self.names_of(kind))
        return self.literal(kind) if self.chance(0.35) else self.unknown(kind, depth)

    def condition(self, depth):
        """Never constant, since a branch that cannot run is not checked."""
        kind = self.any_kind()
        other = self.pick(INT, INT64) if kind == UINT64 and self.chance(0.3) else self.partner(kind)
        return f"({self.unknown(kind, depth)} {self.pick(*COMPARISONS)} {self.expression(other, depth - 1)})"

    def expression(self, kind, depth):
        if depth <= 0 or kind == WIDE or self.chance(0.15):
            return self.leaf(kind, depth)
        if self.chance(0.3):
            return self.pick(self.choice, self.choice, self.choice, self.call, self.walrus)(kind, depth - 1)
        if kind == BOOL:
            return self.boolean(depth - 1)
        if self.chance(0.25):
            return self.conversion(kind, depth - 1)
        return self.real(kind, depth - 1) if kind in FLOATS else self.integer(kind, depth - 1)

    def one_of(self, first, second, depth):
        a, b = self.expression(first, depth), self.expression(second, depth)
        return self.pick(
            lambda: f"({a} if {self.condition(depth)} else {b})",
            lambda: f"({self.unknown(first, depth)} {self.pick('and', 'or')} {b})",
            lambda: f"{self.pick('min', 'max')}({a}, {b})",
        )()

    def choice(self, kind, depth):
        kinds = [kind, self.partner(kind)]
        if kind == UINT64 and self.takes_risk():
            self.module.may_be_refused = True
            return f"cp.uint64(«joins_uint64»({self.one_of(INT, UINT64, depth)}) % 1000)"
        if kinds[1] == kind or kind == INT:
            return self.one_of(*kinds, depth)
        self.rng.shuffle(kinds)
        name = "float" if kind == FLOAT else f"cp.{kind.name.lower()}"
        return f"{name if kind in FLOATS else f'«{name}»'}({self.one_of(*kinds, depth)})"

    def call(self, kind, depth):
        if kind == INT and self.has_arrays and self.chance(0.4):
            return "count(calls)"
        helpers = [helper for helper in self.module.helpers if helper[2] == kind]
        if not helpers:
            return self.leaf(kind, depth)
        name, parameters, _ = self.pick(*helpers)
        return f"{name}({', '.join(self.expression(each, depth) for each in parameters)})"

    def walrus(self, kind, depth):
        names = self.names_of(kind, assignable=True)
        if not names or not self.may_assign:
            return self.leaf(kind, depth)
        return f"({self.pick(*names)} := {no_accumulation(kind, self.expression(kind, depth))})"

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
        kind = self.any_kind()

        def operand():
            return self.expression(kind, depth)

        def guarded_index():
            i = self.pick("idx + 3", "2 * idx", "idx * idx")
            return f"({i} < len(i32) and i32[{i}] > {operand()})" if self.has_arrays else self.condition(depth)

        return self.pick(
            lambda: f" {self.pick(*COMPARISONS)} ".join(self.operands(kind, depth)).join("()"),
            lambda: f"({operand()} {self.pick(*COMPARISONS)} {operand()} {self.pick(*COMPARISONS)} {operand()})",
            lambda: f"({self.expression(BOOL, depth)} {self.pick('&', '|', '^')} {self.expression(BOOL, depth)})",
            lambda: (
                f"({self.expression(INT, depth)} {self.pick('in', 'not in')} (0, {self.expression(INT, depth)}, -1))"
            ),
            lambda: f"({self.unknown(INT)} in range({self.leaf(INT)}, {self.leaf(INT)}, {self.pick(1, 3, -2)}))",
            lambda: self.pick(f"(not {operand()})", f"bool({operand()})"),
            lambda: f"math.isnan({self.expression(self.pick(*FLOATS), depth)})",
            lambda: f"{self.pick('any', 'all')}({self.generator(BOOL, depth)})",
            guarded_index,
        )()

    def divisor(self, kind, depth):
        if kind == INT and self.takes_risk():
            return self.unknown(kind)
        if self.chance(0.5):
            return f"({self.pick(1, 2, 3, 7, 8, 64, 1000, *([] if kind == UINT64 else [-1, -2, -3, -8]))})"
        return f"({self.expression(kind, depth)} | 1)"

    def integer(self, kind, depth):
        op = self.pick("+", "+", "-", "-", "*", "*", "//", "//", "%", "%", "&", "|", "^", "<<", ">>", "**", "unary")
        if op in "+-*&|^":
            return f" {op} ".join(self.operands(kind, depth)).join("()")
        left = self.expression(kind, depth)
        if op == "unary":
            return f"({self.pick('-', 'abs', '~+')}({left}))"
        if op in ("//", "%"):
            return f"({left} {op} {self.divisor(kind, depth)})"
        if op == "**":
            return f"({left} ** {self.pick('2', '3', '(idx % 5)')})"
        most = 20 if kind == INT and op == "<<" and self.chance(0.8) else 70
        count = self.pick(self.pick(1, 3, 8, 31, 32, 63, 64) % most, f"({self.expression(INT, depth)} % {most})")
        return f"({left} {op} {self.unknown(INT) if kind == INT and self.takes_risk() else count})"

    def real(self, kind, depth):
        op = self.pick("+", "+", "-", "-", "*", "*", "*", "/", "//", "%", "unary")
        if op != "unary":
            return f" {op} ".join(self.operands(kind, depth)).join("()")
        operand = self.expression(kind, depth)
        root = f"math.sqrt(abs({operand}))" if kind == FLOAT else f"np.sqrt({operand})"
        return self.pick(f"(-{operand})", f"abs({operand})", root)

    def conversion(self, kind, depth):
        if kind == FLOAT and self.chance(0.5):
            if self.takes_risk():
                return "(1 / (idx % 7 - 3))"
            return f"({self.expression(INT, depth)} % 1000 / ({self.unknown(INT)} % 999 | 1))"
        if kind in FLOATS:
            name = "float" if kind == FLOAT else f"cp.{kind.name.lower()}"
            return f"{name}({self.expression(WIDE if self.chance(0.1) else self.any_kind(), depth)})"
        whole = self.expression(self.pick(BOOL, INT, INT, WIDE, INT64, UINT64), depth)
        if kind != INT:
            return f"cp.{kind.name.lower()}({whole})"
        return self.pick(
            lambda: f"{self.pick(*NARROW_CASTS)}({whole})",
            lambda: f"{self.pick(*NARROW_CASTS)}({whole})",
            lambda: f"int({self.expression(INT64, depth)})",
            lambda: f"({self.leaf(WIDE)} {self.pick('% 1000003', '>> 33', '// 4', '& 0xFF00')})",
            lambda: f"sum({self.generator(INT, depth)})",
            lambda: self.rounding(depth),
            lambda: self.rounding(depth),
            self.counting,
        )()

    def rounding(self, depth):
        kind = self.pick(*FLOATS)
        value = self.expression(kind, depth)
        if not self.module.risky or self.chance(0.3):
            value = f"max(-1e6, min(1e6, {value}))"
        return (
            f"{self.pick('int', 'round', 'math.floor', 'math.ceil', 'math.trunc' if kind == FLOAT else 'int')}({value})"
        )

    def counting(self):
        a, b = self.unknown(INT), self.unknown(INT)
        forms = [f"factorial({a} % 23)", f"comb({a} % 72, {b} % 36)", f"perm({a} % 30, {b} % 16)"]
        return "math." + self.pick(*forms, f"lcm({a} | 1, {b} >> 1)", f"gcd({a} >> 1, {b} >> 1)", f"isqrt(abs({a}))")

    def mixture(self, depth, state=None):
        """An int of any size, made only by the operators whose low bits need no others. It cannot fault."""
        if depth == 0:
            names = self.names_of(INT) + self.names_of(WIDE) + ["idx"]
            elements = [f"{name}[idx]" for name in INPUTS[INT] if self.has_arrays]
            return state or self.pick(*names, *elements)
        a, b = self.mixture(depth - 1, state), self.mixture(self.rng.randrange(depth))
        return self.pick(
            f"({a} * {self.pick(*MULTIPLIERS)} {self.pick('+', '^')} {b})",
            f"({a} {self.pick('+', '-', '*', '^', '|', '&')} {b})",
            f"(({a} << {self.pick(5, 13, 40, 'idx % 64')}) - {b})",
            f"(~+{a} ^ {self.pick(*MULTIPLIERS)})",
            f"stir({a}, {b})",
        )

    def low_bits(self, value):
        """A value that uses only the low 64 bits of `value`, and its kind."""
        bits = self.pick(1, 8, 31, 32, 53, 63)
        return self.pick(
            (f"{value} & {2**bits - 1:#x}", INT),
            (f"{value} % {self.pick(f'2**{bits}', f'(1 << {bits})')}", INT),
            (f"{value} >> {self.rng.randint(1, 64 - bits)} & {2**bits - 1:#x}", INT),
            (f"{value} & {self.pick('(1 << idx % 16 + 20) - 1', f'{self.module.threads} - 1 + idx')}", INT),
            (f"{self.pick(*NARROW_CASTS)}({value})", INT),
            (f"{value} {self.pick('& 0xFFFFFFFFFFFFFFFF', '% 2**64', '& (1 << 64) - 1')}", WIDE),
            (f"cp.int64({value})", INT64),
            (f"cp.uint64({value})", UINT64),
        )
