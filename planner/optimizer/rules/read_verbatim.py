"""Give a cast to text the text that its column was parsed from: `1.10`, where the number prints as `1.1`.

    Before: SELECT price::VARCHAR FROM 'a.csv'
    After:  SELECT price FROM read_csv('a.csv', types = {'price': 'VARCHAR'})

Each parsed column gets a twin that holds its text, and goes wherever the column goes. Pruning then drops the
twins that no cast reads. The trap: only a cast that the user asked for may change. Others, such as those by
which a file is written or a PIVOT compares its keys, must spell equal values alike.
"""

from dataclasses import replace

from pelton.planner.logical.building import keeping, passed
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Cast, Column, Expr
from pelton.planner.logical.plan import Let, Plan, Project, Recursion, Ref, Scan, UnionAll
from pelton.planner.types import VARCHAR


def read_verbatim(plan: Plan) -> Plan:
    nodes = list(plan.walk())
    if not any(isinstance(node, Scan) and node.table.parsed_positions for node in nodes):
        return plan
    parts = (part for node in nodes for value in node.expressions for part in value.walk())
    if not any(isinstance(part, Cast) and part.is_verbatim for part in parts):
        return plan
    return keeping(_Twins().added(plan), plan.columns)


class _Twins:
    def __init__(self) -> None:
        self._twins: dict[Expr, Column] = {}
        # For each Let: where the twin of each of its columns lies, by position.
        self._shared: dict[int, dict[int, int]] = {}

    def added(self, plan: Plan) -> Plan:
        match plan:
            case Scan(table, columns, positions):
                own = {
                    c: at for c, at in zip(columns, positions, strict=True) if at in table.parsed_positions
                }
                return Scan(table, (*columns, *map(self._twin, own)), (*positions, *own.values()))
            case Ref(name, columns, positions):
                places = self._shared.get(name, {})
                own = {c: places[at] for c, at in zip(columns, positions, strict=True) if at in places}
                return Ref(name, (*columns, *map(self._twin, own)), (*positions, *own.values()))
            case Let(name, definition, body):
                source, columns = self.added(definition), definition.columns
                twins = {at: self._twins[c] for at, c in enumerate(columns) if c in self._twins}
                self._shared[name] = {at: place for place, at in enumerate(twins, len(columns))}
                return Let(name, keeping(source, [*columns, *twins.values()]), self.added(body))
            case UnionAll():
                return self._united(plan)
            case Recursion():
                return plan.map_inputs(lambda part: keeping(self.added(part), part.columns))
        plan = plan.map_inputs(self.added).map_expressions(lambda value: value.rewrite(self._verbatim))
        if not isinstance(plan, Project):
            return plan
        added = [
            (self._twin(column), self._twins[value]) for column, value in plan.outputs if value in self._twins
        ]
        return replace(plan, outputs=(*plan.outputs, *added))

    def _united(self, union: UnionAll) -> Plan:
        sides = [(self.added(branch), branch.columns) for branch in union.branches]
        places = [at for at in range(len(union.columns)) if any(own[at] in self._twins for _, own in sides)]
        branches = []
        for source, own in sides:
            texts = (self._twins.get(own[at]) or cast(own[at], VARCHAR) for at in places)
            branches.append(Project(source, (*passed(own), *((Column.new("", VARCHAR), t) for t in texts))))
        return UnionAll(tuple(branches), (*union.columns, *(self._twin(union.columns[at]) for at in places)))

    def _twin(self, column: Column) -> Column:
        return self._twins.setdefault(column, Column.new(column.name, VARCHAR))

    def _verbatim(self, value: Expr) -> Expr:
        return (
            self._twins.get(value.operand, value) if isinstance(value, Cast) and value.is_verbatim else value
        )
