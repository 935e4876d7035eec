"""Have a scan yield the fields that a query takes from its structs, as columns of their own.

    Before: SELECT device.os FROM events JOIN users USING (id) WHERE device.version = 3
    After:  SELECT os FROM (SELECT id, device.os, device.version FROM events) JOIN users USING (id)
            WHERE version = 3

So statistics, estimates and runtime filters see plain columns, and pruning drops a struct that is no longer
read whole. Each field that is taken gets a *twin* column, which goes wherever its struct goes. That holds
for the NULLs of an outer join too, since a NULL's fields are NULL. The trap: a union's branches, a Let's
readers and a recursion know their columns by position.

Where a table doesn't offer its fields, they are taken just above its scan, so that no join or sort stores
the whole struct.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

from pelton.planner.logical.building import keeping, passed
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.nested import field, field_path
from pelton.planner.logical.plan import Let, Plan, Project, Recursion, Ref, Scan, UnionAll
from pelton.planner.logical.tables import FieldPath
from pelton.planner.types import Family


def read_fields(plan: Plan, functions: Functions) -> Plan:
    nodes = list(plan.walk())
    scanned = {
        column
        for node in nodes
        if isinstance(node, Scan)
        for column in node.columns
        if column.type.family is Family.STRUCT
    }
    if not scanned:
        return plan
    twins = _Twins(functions, nodes, scanned)
    return keeping(twins.added(plan), plan.columns) if twins.of else plan


class _Twins:
    def __init__(self, functions: Functions, nodes: list[Plan], scanned: set[Column]) -> None:
        self._functions, self._scanned = functions, scanned
        self._definitions = {node.name: node.definition.columns for node in nodes if isinstance(node, Let)}
        self._sources: dict[Column, list[Expr]] = defaultdict(list)
        for column, value in (pair for node in nodes for pair in self._definitions_in(node)):
            if column.type.family is Family.STRUCT and column != value:
                self._sources[column].append(value)
        self._traced: dict[Column, bool] = {}
        self.of: dict[Column, dict[FieldPath, Column]] = {}
        for value in (value for node in nodes for value in node.expressions):
            self._demand_within(value)

    def added(self, plan: Plan) -> Plan:
        match plan:
            case Scan(table, columns, positions):
                own = [
                    (twin, (at, path))
                    for c, at in zip(columns, positions, strict=True)
                    for path, twin in self._of(c)
                    if table.offers_fields(at)
                ]
                if own:
                    twins, paths = zip(*own, strict=True)
                    added = range(len(table.fields), len(table.fields) + len(own))
                    plan = Scan(table.with_fields(paths), (*columns, *twins), (*positions, *added))
                others = [c for c, at in zip(columns, positions, strict=True) if not table.offers_fields(at)]
                taken = [(twin, self._taken(c, path)) for c in others for path, twin in self._of(c)]
                return Project(plan, (*passed(plan.columns), *taken)) if taken else plan
            case Ref(name, columns, positions) if name in self._definitions:
                shared = self._definitions[name]
                places = {column: at for at, column in enumerate(self._with_twins(shared))}
                found = {
                    twin: places[self.of[shared[at]][path]]
                    for column, at in zip(columns, positions, strict=True)
                    for path, twin in self._of(column)
                }
                return Ref(name, (*columns, *found), (*positions, *found.values()))
            case Let(name, definition, body):
                return Let(
                    name,
                    keeping(self.added(definition), self._with_twins(definition.columns)),
                    self.added(body),
                )
            case UnionAll(branches, columns):
                return UnionAll(
                    tuple(self._branch(branch, columns) for branch in branches), self._with_twins(columns)
                )
            case Recursion():
                return plan.map_inputs(lambda part: keeping(self.added(part), part.columns))
            case Project(_, outputs):
                taken = [
                    (twin, self._taken(value, path)) for c, value in outputs for path, twin in self._of(c)
                ]
                plan = replace(plan, outputs=(*outputs, *taken))
        return plan.map_inputs(self.added).map_expressions(self._replaced)

    def _branch(self, branch: Plan, united: tuple[Column, ...]) -> Plan:
        taken = [
            (Column.new(twin.name, twin.type), self._replaced(self._taken(own, path)))
            for column, own in zip(united, branch.columns, strict=True)
            for path, twin in self._of(column)
        ]
        return Project(self.added(branch), (*passed(branch.columns), *taken))

    def _definitions_in(self, node: Plan) -> Iterator[tuple[Column, Expr]]:
        match node:
            case Project(_, outputs):
                yield from outputs
            case UnionAll(branches, columns):
                for branch in branches:
                    yield from zip(columns, branch.columns, strict=True)
            case Ref(name, columns, positions) if name in self._definitions:
                yield from zip(columns, (self._definitions[name][at] for at in positions), strict=True)

    def _is_traced(self, value: Expr) -> bool:
        """Whether a struct comes, in some branch at least, from a scan."""
        column = field_path(value)[0]
        if not isinstance(column, Column):
            return False
        if column not in self._traced:
            self._traced[column] = column in self._scanned
            self._traced[column] |= any(map(self._is_traced, self._sources.get(column, ())))
        return self._traced[column]

    def _demand_within(self, value: Expr) -> None:
        column, path = field_path(value)
        if not (path and isinstance(column, Column)):
            for operand in column.operands:
                self._demand_within(operand)
        elif self._is_traced(column) and path not in self.of.setdefault(column, {}):
            name, type = column.name, column.type
            for at in path:
                name, type = f"{name}.{type.labels[at] if type.labels else at + 1}", type.children[at]
            self.of[column][path] = Column.new(name, type)
            for source in self._sources.get(column, ()):
                self._demand_within(self._taken(source, path))

    def _taken(self, struct: Expr, path: FieldPath) -> Expr:
        return reduce(partial(field, self._functions), path, struct)

    def _replaced(self, value: Expr) -> Expr:
        if self.of.keys().isdisjoint(value.references):
            return value
        column, path = field_path(value)
        twin = self.of.get(column, {}).get(path) if isinstance(column, Column) else None
        return twin or value.map_operands(self._replaced)

    def _of(self, column: Column) -> list[tuple[FieldPath, Column]]:
        return list(self.of.get(column, {}).items())

    def _with_twins(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return (*columns, *(twin for column in columns for _, twin in self._of(column)))
