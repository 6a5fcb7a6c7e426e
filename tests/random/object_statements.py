"""Random statements on lists, records and local arrays, and updates on which threads meet.

Thread `i` owns item `i` of a list, two rows of `rows`, and three records of `bodies`.
"""

import numpy as np

from typed_expressions import FIELDS, FLOAT, FLOAT32, FLOAT64, INT, INT64, UINT64
from typed_statements import COLUMNS, Statements, indent, output_for

BINS = 5


class ListStatements(Statements):
    def simple_statements(self):
        return super().simple_statements() + [self.own_item, self.row_change, self.row_read, self.local_array] * 2

    def row(self):
        return f"rows[2 * idx{self.pick('', ' + 1', ' + idx % 2')}]"

    def item(self, row=None):
        return f"{row or self.row()}[{self.pick(0, 1, -1, 'idx % 3')}]"

    def own_item(self):
        kind, name = self.pick((INT, "own_ints"), (FLOAT, "own_floats"))
        line = f"{name}[idx] {self.pick('=', '+=', '*=')} {self.value(kind)}"
        return [line, f"{self.declare(kind)} = {name}[idx]"]

    def row_change(self):
        if self.module.rare_forms and self.chance(0.5):
            return self.unlike_an_array()
        a, b, name = self.item(), self.item(), self.fresh_name()
        return self.pick(
            [f"{a}, {b} = {b}, {a}"],
            [f"{a} {self.pick('=', '-=')} {self.value(FLOAT)}"],
            [f"{name} = {self.row()}", f"{a} = {self.value(FLOAT)}", f"{self.item(name)} += {self.item(name)}"],
        )

    def row_read(self):
        row = self.row()
        value = self.pick(self.item(row), f"max({row})", f"min({row}[1:])", f"{row}[::-1][idx % 3]")
        return [f"{self.declare(FLOAT)} = {value}"]

    def unlike_an_array(self):
        self.module.may_be_refused = True
        row, name, change = self.row(), self.fresh_name(), f"{self.item()} = {self.value(FLOAT)}"
        swap = "rows[2 * idx], rows[2 * idx + 1] = rows[2 * idx + 1], rows[2 * idx]"
        result = f"reals[idx, {self.rng.randrange(COLUMNS)}]"
        return self.pick(
            [f"{name} = {row}[{self.pick(':', '::-1')}]", change, f"{result} = {self.item(name)}"],
            [f"{name} = {row}[:]", f"{self.item(name)} = 7.5", f"{result} = {self.item(row)}"],
            [f"for {name} in {row}[:2]:", f"    {row}[1] += {name}"],
            [f"{name} = {row}", swap, f"{result} = {self.item(name)}"],
            ["rows[2 * idx] = rows[2 * idx + 1]", change],
            [f"zeros[idx] {self.pick('=', '+=')} {self.value(FLOAT)}"],
        )

    def local_array(self):
        kind, dtype = self.pick((INT, "int16"), (INT64, "int64"), (FLOAT32, "float32"))
        name = self.fresh_name()
        lines = [f"{name} = cuda.local.array(4, np.{dtype})", f"{name}[{self.unknown(INT)} % 4] += {self.value(kind)}"]
        return [*lines, f"{self.declare(kind)} = {name}[idx % 4]"]


class RecordStatements(Statements):
    """A variable of the kind "element" refers to a record of an array; one of the kind "struct" holds its own."""

    def simple_statements(self):
        return super().simple_statements() + [self.name_record, self.change_field, self.pass_record, self.move] * 3

    def element(self):
        names = self.names_of("element")
        return self.pick(*names) if names and self.chance(0.6) else self.subscript()

    def subscript(self):
        return f"bodies[idx, {self.pick(0, 1, -1, 'idx % 3')}]"

    def record(self):
        names = self.names_of("struct")
        return self.pick(*names) if names and self.chance(0.6) else self.element()

    def constructed(self):
        return f"Body({', '.join(self.leaf(kind) for kind in FIELDS)})"

    def name_record(self):
        if self.module.rare_forms and self.chance(0.6):
            return self.alias()
        if self.chance(0.5):
            value = self.constructed()
            return [f"{self.declare('struct')} = {value}"]
        value = self.pick(self.element(), f"{self.element()} if {self.condition(1)} else {self.element()}")
        return [f"{self.declare('element')} = {value}"]

    def change_field(self, record=None):
        kind = self.pick(*FIELDS)
        return [f"{record or self.record()}.{FIELDS[kind]} {self.pick('=', '+=', '*=')} {self.value(kind)}"]

    def pass_record(self):
        structs = self.names_of("struct")
        if structs and self.chance(0.5):
            return [f"{self.pick(*structs)}.push({self.leaf(FLOAT32)}){self.pick('', '.push(0.5)')}"]
        return [
            self.pick(f"nudge({self.record()}, {self.leaf(FLOAT64)})", f"trade({self.element()}, {self.element()})")
        ]

    def move(self):
        a, b = self.subscript(), self.subscript()
        argument = ["if idx == 3:", *indent(self.change_field("gauge"))]
        return self.pick([f"{a}, {b} = {b}, {a}"], [f"{a} = {self.element()}"], argument)

    def alias(self):
        """Forms in which a copy could be told from the original."""
        self.module.may_be_refused = True
        values = self.constructed(), self.constructed()
        a, b, test, other = self.declare("struct"), self.declare("struct"), self.condition(0), self.fresh_name()
        change = self.change_field(self.pick(other, other, a))
        forms = [
            [f"{other} = {a}", *change],
            [f"{other} = {a} if {test} else {self.pick(b, self.element())}", *change],
            [f"{other} = ({a}, {b})[idx % 2]", *change],
            [f"{other} = heavier({a}, {b})", *change],
            [f"{other} = {a}.push(1.0)", *change],
            [f"for {other} in ({a}, {b}):", *indent(change)],
            [f"{other} = {b}", f"trade({a}, {self.pick(a, other)})"],
            [f"{other}, {a} = {a}, {b}", *change],
        ]
        lines = [f"{a} = {values[0]}", f"{b} = {values[1]}", *self.pick(*forms)]
        return lines + (self.results_of(other, "struct", self.rng.randrange(COLUMNS)) if self.chance(0.5) else [])

    def results_of(self, name, kind, column):
        if kind not in ("struct", "element"):
            return super().results_of(name, kind, column)
        return [
            f"{output_for(each)}[idx, {(column + 5 * k) % COLUMNS}] = {name}.{field}"
            for k, (each, field) in enumerate(FIELDS.items())
        ]


class UpdateStatements(Statements):
    """Each target has one type and one family of operators, whose result does not depend on the order."""

    def __init__(self, rng, module):
        super().__init__(rng, module)
        self.targets = {name: self.random_target() for name in ("bins", "line", "grid", "cells.first", "cells.second")}
        self.targets["tally"] = np.dtype(np.int32), self.pick("+", "|", "max")

    def random_target(self):
        dtype = np.dtype(
            self.pick(*"int8 uint16 int32 int32 uint32 int64 int64 uint64 float32 float32 float64".split())
        )
        return dtype, self.pick("+", "+", "+", "*", "min", "max", *([] if dtype.kind == "f" else "|&^"))

    def shared_arguments(self):
        types = {name: dtype for name, (dtype, _) in self.targets.items()}
        cell = np.dtype([("first", types["cells.first"]), ("second", types["cells.second"])], align=True)
        arguments = {"bins": np.full(BINS, 7, types["bins"]), "grid": np.full((BINS, 3), 7, types["grid"])}
        arguments["line"] = np.full(4 * self.module.threads, 7, types["line"])
        return arguments | {"cells": np.full(BINS, 7, cell).view(np.recarray), "tally": [7] * BINS}

    def simple_statements(self):
        return [self.define, self.leave] + [self.meet] * 6

    def kernel_body(self):
        return [line for _ in range(self.rng.randint(2, 4)) for line in self.statement(1)] + self.meet()

    def operand(self, dtype, family):
        """Floats are such that every partial result is exact."""
        whole = self.without_assignments(lambda: self.expression(INT, 1))
        if family in ("min", "max"):
            return f"{whole} % 120" + {"f": " / 4 - 9.125", "i": " - 60", "u": ""}[dtype.kind]
        if dtype.kind == "f":
            return f"({whole} % 9 / 4)" if family == "+" else "(-2.0 if idx % 509 == 1 else -1.0)"
        if dtype.itemsize == 8:
            whole = self.without_assignments(lambda: self.expression(INT64 if dtype.kind == "i" else UINT64, 1))
        rare = f"(1 << idx // 64 % {8 * dtype.itemsize - 1})"
        forms = {"*": f"({whole} | 1)", "|": rare, "&": f"({np.iinfo(dtype).max} - {rare})"}
        return forms.get(family, whole)

    def nearly_own_key(self):
        """An index of `line` that tells which thread it belongs to, or only seems to."""
        small = self.pick(*(f"{name} % 3" for name in self.names_of(INT)), "0", "0", "1", "flags[idx]")
        place = self.pick("idx", "idx", "idx", "2 * idx", "3 * idx", "idx // 2", "-idx", "idx % 256", "(idx | 256)")
        return self.pick(f"{place} + {small}", f"{place} + 256 * ({small})", f"{place} * (n % 2)", "idx - len(line)")

    def meet(self):
        name = self.pick(*self.targets, "line", "line")
        dtype, family = self.targets[name]
        key, lines = self.pick("0", "-1", f"idx % {BINS}", f"u8[idx] % {BINS}", f"idx // 256 % {BINS}"), []
        key = self.nearly_own_key() if name == "line" else key
        value = "idx % 7" if name == "tally" else self.operand(dtype, family)
        op = self.pick("+", "+", "-") if family == "+" else family
        if name == "grid" and family not in ("min", "max") and self.chance(0.4):
            value = "3" if dtype.kind != "f" else "-1.0"
            return [f"{self.pick(f'grid[{key}]', f'grid[{key}, 1:]', 'grid[:, idx % 3]')} {op}= {value}"]
        owner, rest = (
            f"{name.split('.')[0]}[{key}]",
            {"grid": "[idx % 3]"}.get(name, name[len("cells") :] * ("." in name)),
        )
        if rest and self.chance(0.4):
            lines, owner = [f"{(alias := self.fresh_name())} = {owner}"], alias
        target = owner + rest
        if family in ("min", "max"):
            return [*lines, f"{target} = {op}({self.pick(f'{target}, {value}', f'{value}, {target}')})"]
        forms = [f"{target} {op}= {value}"] * 2 + [f"{target} = {target} {op} ({value})"]
        return [*lines, self.pick(*forms, *([] if op == "-" else [f"{target} = ({value}) {op} {target}"]))]
