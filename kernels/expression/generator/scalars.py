"""Writes the statements that compute an expression for one row, in fused and unfused kernels alike."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.memory import I64, MAX_TEXT_BYTES, U8, Bools
from pelton.kernels.declarations.scalar import Space, body_of
from pelton.kernels.expression.generator.procedures import write_procedure
from pelton.kernels.expression.generator.source import Source
from pelton.kernels.udf.python.definitions import Procedure
from pelton.kernels.udf.python.reruns import Reruns
from pelton.kernels.vectors import comparing
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import storage
from pelton.planner import types
from pelton.planner.errors import InternalException
from pelton.planner.logical import expressions as ex
from pelton.planner.types import Family, SqlType

# A kernel returns 0, NEEDS_HEAP, RERUN_FAILED, or n > 0 if its nth fallible call failed. The details are in
# `report`, 16 bytes to a value: the bytes and the row that didn't fit, or the arguments of the call.
NEEDS_HEAP = -1
REPORT_SLOT_BYTES = 16

_OPERATORS = {
    ex.Comparison.EQUAL: "==",
    ex.Comparison.NOT_EQUAL: "!=",
    ex.Comparison.NOT_DISTINCT: "==",
    ex.Comparison.DISTINCT: "!=",
}
_KEYS = {Family.FLOAT: comparing.float_key, Family.INTERVAL: comparing.interval_key}


class Value(NamedTuple):
    """Variables in the generated code. `valid` is None for a value that can't be NULL."""

    name: str
    valid: str | None = None

    def is_true(self) -> str:
        return f"({self.name} & {self.valid})" if self.valid else self.name

    def is_false(self) -> str:
        return f"((not {self.name}) & {self.valid})" if self.valid else f"(not {self.name})"


class ScalarWriter:
    """Writes the code of expressions that `lower` has been through."""

    def __init__(self, inputs: Sequence[ex.Column], *, nullable: bool) -> None:
        self.source = source = Source()
        self.failures: list[ex.Call] = []
        self.reruns = Reruns()
        self.builds_text = False
        self._known: ChainMap[ex.Expr, Value] = ChainMap()
        for name in ("report", "heap", "heap_end"):
            source.parameter(name, "int")
        self.arrays: dict[ex.Expr, str] = {}
        for index, column in enumerate(inputs):
            data = self.arrays[column] = source.parameter(f"input{index}", source.pointer(column.type))
            valid = source.parameter(f"input{index}_valid", source.use(Bools)) if nullable else None
            self._known[column] = Value(
                source.assign("value", f"{data}[row]"), valid and source.assign("valid", f"{valid}[row]")
            )

    def define(self, expression: ex.Expr, value: Value) -> None:
        """Let the caller's own variables stand for an expression."""
        self._known[expression] = value

    def value(self, expression: ex.Expr) -> Value:
        # Equal literals stay apart, or the code would depend on their values.
        if isinstance(expression, ex.Literal):
            name = self.source.constant(expression.value, expression.type)
            return Value(name, "False" if expression.value is None else None)
        known = self._known.get(expression)
        if known is None:
            known = self._known[expression] = self._written(expression)
        return known

    def key(self, value: Value, type: SqlType) -> str:
        """The code for the form in which a value is compared. It doesn't apply to texts."""
        key = _KEYS.get(type.family)
        return f"{self.source.use(key)}({value.name})" if key else value.name

    def blank(self, type: SqlType) -> str:
        if type.is_text:
            return f"{self.source.use(primitives.empty_text)}()"
        return "False" if storage(type) is Bools else self.held("0", type)

    def held(self, name: str, type: SqlType) -> str:
        """The code that converts the variable `name` to the register that `type` is kept in."""
        match storage(type).register:
            case "integer" if name != "0":
                return f"{self.source.use(primitives.narrow)}({name})"
            case "wide":
                return f"{self.source.use(primitives.wide)}({name})"
            case "single":
                return f"{self.source.use(primitives.single)}({name})"
            case "double":
                return f"float({name})"
            case _:
                return name

    def all_valid(self, values: Sequence[Value]) -> str | None:
        names = list(dict.fromkeys(value.valid for value in values if value.valid))
        return self.source.assign("valid", " & ".join(names)) if len(names) > 1 else next(iter(names), None)

    def range_check(self, name: str, type: SqlType) -> str | None:
        """The test that `name` is a value of `type`; None where its register can hold nothing else."""
        if type.bounds is None or type is types.HUGEINT:
            return None
        least, greatest = (self.source.constant(bound, type) for bound in type.bounds)
        return f"({least} <= {name}) & ({name} <= {greatest})"

    @contextmanager
    def scope(self, header: str | None) -> Iterator[None]:
        """A block whose values are forgotten after it, since it may not run."""
        with self.source.block(header):
            self._known = self._known.new_child()
            yield
            self._known = self._known.parents

    def _written(self, expression: ex.Expr) -> Value:
        assign = self.source.assign
        match expression:
            case ex.Call(function) if isinstance(function.definition, Procedure):
                return self._user_call(expression, function.definition)
            case ex.Call():
                return self._call(expression)
            case ex.Compare():
                return self._compare(expression)
            case ex.And(terms) | ex.Or(terms):
                return self._connective([self.value(term) for term in terms], isinstance(expression, ex.And))
            case ex.Not(operand):
                value = self.value(operand)
                return Value(assign("value", f"not {value.name}"), value.valid)
            case ex.IsNull(operand):
                return Value(assign("value", f"not {self.value(operand).valid or True}"))
            case ex.InList():
                return self._in_list(expression)
            case ex.Case(branches, otherwise):
                result = Value(self.source.name("value"), self.source.name("valid"))
                return result if self._choose(branches, otherwise, result) else Value(result.name)
        raise InternalException(f"No kernel can compute {expression}")

    def _compare(self, compare: ex.Compare) -> Value:
        left, right, type = self.value(compare.left), self.value(compare.right), compare.left.type
        operator = _OPERATORS.get(compare.comparison, compare.comparison.value)
        if not type.is_text:
            test = f"{self.key(left, type)} {operator} {self.key(right, type)}"
        elif operator in ("==", "!="):
            test = f"{self.source.use(comparing.texts_equal)}({left.name}, {right.name}) {operator} True"
        else:
            test = f"{self.source.use(comparing.text_order)}({left.name}, {right.name}) {operator} 0"
        valid = self.all_valid([left, right])
        if compare.comparison.is_strict or valid is None:
            return Value(self.source.assign("value", test), valid)
        nullness = f"{left.valid or True} {operator} {right.valid or True}"
        return Value(self.source.assign("value", f"({test}) if {valid} else ({nullness})"))

    def _connective(self, terms: list[Value], is_and: bool) -> Value:
        valid = self.all_valid(terms)
        if valid is None:
            return Value(
                self.source.assign("value", (" & " if is_and else " | ").join(t.name for t in terms))
            )
        decided = self.source.assign(
            "decided", " | ".join(t.is_false() if is_and else t.is_true() for t in terms)
        )
        result = self.source.assign("value", f"not {decided}") if is_and else decided
        return Value(result, self.source.assign("valid", f"{decided} | {valid}"))

    def _in_list(self, test: ex.InList) -> Value:
        source, type, value = self.source, test.operand.type, self.value(test.operand)
        members: list[Any] = list(test.values)
        key_type = type
        if type.family is Family.FLOAT:
            members, key_type = [comparing.float_key_of(member) for member in members], types.BIGINT
        elif type.family is Family.INTERVAL:
            members = [comparing.interval_key_of(member) for member in members]
        if storage(key_type).register == "integer" and (bits := comparing.bitmap_of(members)):
            bitmap, least = source.constant(bits, types.BLOB), source.constant(min(members), types.BIGINT)
            found = f"{source.use(comparing.is_in_bitmap)}({self.key(value, type)}, {least}, {bitmap})"
            return Value(source.assign("value", found), value.valid)
        table = vector_of(sorted(members), key_type)
        source.hold(table)
        address, count = (source.constant(int(number), types.BIGINT) for number in (table.data, table.rows))
        search = source.use(comparing.is_among_texts if type.is_text else comparing.is_among)
        found = f"{search}({self.key(value, type)}, {source.pointer(key_type)}({address}), {count})"
        return Value(source.assign("value", found), value.valid)

    def _choose(self, branches: Sequence[tuple[ex.Expr, ex.Expr]], otherwise: ex.Expr, result: Value) -> bool:
        """Set `result` from the first true branch. Returns whether it can be NULL."""
        if not branches:
            chosen = self.value(otherwise)
            self.source.line(f"{result.name} = {chosen.name}")
            self.source.line(f"{result.valid} = {chosen.valid or True}")
            return chosen.valid is not None
        condition, consequence = branches[0]
        with self.scope(f"if {self.value(condition).is_true()}"):
            nullable = self._choose((), consequence, result)
        with self.scope("else"):
            return self._choose(branches[1:], otherwise, result) or nullable

    def _call(self, call: ex.Call) -> Value:
        source, body = self.source, body_of(call.function)
        arguments = [self.value(argument) for argument in call.arguments]
        names = [argument.name for argument in arguments]
        valid = self.all_valid(arguments) if call.function.strict else None
        if not call.function.strict:  # The body decides what a NULL gives, so it is told of each.
            names += [argument.valid or "True" for argument in arguments]
        checked = body.fails is not None or body.partial
        guard = valid if checked or body.size else None
        result = source.assign("value", self.blank(call.type)) if guard else source.name("value")
        if call.function.partial:
            valid = source.assign("valid", "False")
        with source.block(guard and f"if {guard}"):
            space = [self._reserve(body.size, names)] if body.size else []
            outcome = f"{source.use(body.code)}({', '.join(space + names)})"
            if checked:
                raw, ok = source.name("raw"), source.name("ok")
                source.line(f"{raw}, {ok} = {outcome}")
                if in_range := self.range_check(raw, call.type):
                    source.line(f"{ok} &= {in_range}")
                if call.function.partial:
                    source.line(f"{valid} = {ok}")
                else:
                    self._fail_unless(ok, call, names)
                outcome = f"{raw} if {ok} else {self.blank(call.type)}" if call.type.is_text else raw
            source.line(f"{result} = {self.held(outcome, call.type)}")
        return Value(result, valid)

    def _user_call(self, call: ex.Call, procedure: Procedure) -> Value:
        source, arguments = self.source, [self.value(argument) for argument in call.arguments]
        required = self.all_valid(procedure.required(arguments))
        result = source.assign("value", self.blank(call.type))
        valid = source.assign("valid", "False") if call.function.partial else required
        with source.block(required and f"if {required}"):
            (output,), is_present = write_procedure(source, self.reruns, procedure, arguments)
            source.line(f"{result} = {output}")
            if call.function.partial:
                source.line(f"{valid} = {is_present}")
        return Value(result, valid)

    def _reserve(self, size: Any, names: list[str]) -> str:
        source, self.builds_text = self.source, True
        if isinstance(size, Space):
            wanted = f"{size.fixed}" + f" + {size.per_byte} * len({names[0]})" * bool(size.per_byte)
        else:
            wanted = f"max({source.use(size)}({', '.join(names)}), 0)"
        needed = source.assign("size", wanted)
        with source.block(f"if {needed} > min(heap_end - heap, {MAX_TEXT_BYTES})"):
            for slot, name in enumerate((needed, "row")):
                source.line(f"{source.use(I64)}(report + {REPORT_SLOT_BYTES * slot})[0] = {name}")
            source.line(f"return {NEEDS_HEAP}")
        space = source.assign("space", f"{source.use(U8)}(heap)")
        source.line(f"heap += {needed}")
        return space

    def _fail_unless(self, ok: str, call: ex.Call, names: list[str]) -> None:
        source = self.source
        self.failures.append(call)
        with source.block(f"if {source.use(primitives.unlikely)}(not {ok})"):
            for slot, (argument, name) in enumerate(zip(call.arguments, names, strict=False)):
                source.line(
                    f"{source.pointer(argument.type)}(report + {REPORT_SLOT_BYTES * slot})[0] = {name}"
                )
            source.line(f"return {len(self.failures)}")
