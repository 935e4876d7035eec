"""Looks through CTEs, and through scans of other queries' results, to the plans that they stand for."""

from collections.abc import Mapping

from pelton.planner.logical.plan import Let, Plan, Ref, Scan
from pelton.planner.logical.tables import Table

# By their `id`.
Nodes = dict[int, Plan]


class Expansion:
    def __init__(self, definitions: Mapping[int, Plan]) -> None:
        self._definitions = dict(definitions)
        self._results: dict[Table, object] = {}

    def meant(self, plan: Plan) -> Plan:
        """The plan that gives the node's rows, which for most nodes is the node itself."""
        match plan:
            case Let(name, definition, body):
                self._definitions[name] = definition
                return body
            case Ref(name):
                return self._definitions.get(name, plan)  # A Recursion's own rows have no definition.
            case Scan(table):
                if table not in self._results:
                    self._results[table] = table.definition()
                return query if isinstance(query := self._results[table], Plan) else plan
        return plan

    def beneath(self, plan: Plan) -> Nodes:
        """The node and all that it reads."""
        found, seen, pending = {}, set(), [plan]
        while pending:
            if id(node := pending.pop()) in seen:
                continue
            seen.add(id(node))
            if (meant := self.meant(node)) is node:
                found[id(node)] = node
            pending += node.inputs if meant is node else [meant]
        return found
