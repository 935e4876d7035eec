"""Lists tables and views, with their columns, constraints and indexes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pelton.planner.binder.statement.inspection import named_positions, text_of, view_fields
from pelton.planner.binder.syntax.type_names import type_text
from pelton.planner.binder.table.column_facts import formula_text
from pelton.planner.common.keywords import quoted
from pelton.planner.logical.catalog import Constraints, View
from pelton.planner.logical.tables import Field
from pelton.planner.parser.tree import Node
from pelton.planner.types import SqlType
from pelton.session.listings.survey import Found, Row, Survey, oid
from pelton.session.listings.types import column_type_facts
from pelton.session.transactions.entries import defined, indexes_of, key_of

_SUFFIXES = {
    "PRIMARY KEY": "pkey",
    "UNIQUE": "key",
    "FOREIGN KEY": "fkey",
    "CHECK": "check",
    "NOT NULL": "not_null",
}


class _Constraint(NamedTuple):
    kind: str
    positions: Sequence[int]
    text: str
    expression: str | None = None
    parent: str | None = None
    parent_columns: Sequence[str] = ()
    name: str | None = None


def tables(survey: Survey) -> Iterator[Row]:
    for found in survey.found("table"):
        table = defined(found.entry)
        own = table.constraints
        yield found.facts("table") | {
            "has_primary_key": bool(own.primary_key),
            "estimated_size": int(table.estimated_rows()),
            "column_count": len(table.fields),
            "index_count": len(own.keys)
            + len(own.foreign_keys)
            + len(indexes_of(survey.entries, table.name)),
            "check_constraint_count": len(own.checks),
            "sql": _table_text(found, survey),
        }


def views(survey: Survey) -> Iterator[Row]:
    for found in survey.found("view"):
        fields, view, sql = view_fields(found.entry.name, survey.catalog), found.entry.source, None
        if isinstance(view, View) and (query := text_of(view.definition)):
            names = f" ({', '.join(map(quoted, view.column_names))})" if view.column_names else ""
            kind = "TEMP " * found.is_temporary + "MATERIALIZED " * bool(view.materialization)
            sql = f"CREATE {kind}VIEW {found.sql_name}{names} AS {query};"
        yield found.facts("view") | {
            "column_count": fields and len(fields),
            "sql": sql,
            "is_bound": bool(fields),
        }


def columns(survey: Survey) -> Iterator[Row]:
    for found in survey.found("table", "view"):
        if found.entry.kind == "table":
            fields, own = defined(found.entry).fields, defined(found.entry).constraints
        else:
            fields, own = view_fields(found.entry.name, survey.catalog) or (), Constraints()
        facts, defaults = found.facts("table"), dict(own.defaults)
        written = {at: _written_text(type) for at, type in own.written_types if isinstance(type, Node)}
        for at, field in enumerate(fields):
            yield {
                **facts,
                **column_type_facts(_type_of(field)),
                "column_name": field.name,
                "column_index": at + 1,
                "comment": found.comments.get(field.name.lower()),
                "column_default": formula_text(field) or text_of(defaults.get(at)),
                "is_nullable": at not in own.required,
                "is_generated": bool(field.formula),
                "generation_expression": formula_text(field),
                "declared_type": written.get(at),
                "collation_name": field.collation or None,
                "formula": field.formula and text_of(field.formula.expression),
            }


def constraints(survey: Survey) -> Iterator[Row]:
    listed = ((found, each) for found in survey.found("table") for each in _constraints(found, survey))
    uses = Counter[tuple[object, str]]()
    for index, (found, each) in enumerate(listed):
        names = [defined(found.entry).fields[at].name for at in each.positions]
        label = "_".join([found.name, *map(str.lower, [*names, *each.parent_columns]), _SUFFIXES[each.kind]])
        uses[found.place, label] += 1
        yield found.facts("table") | {
            "constraint_index": index,
            "constraint_type": each.kind,
            "constraint_text": each.text,
            "expression": each.expression,
            "constraint_column_indexes": list(each.positions),
            "constraint_column_names": names,
            "constraint_name": label if (count := uses[found.place, label]) == 1 else f"{label}_{count}",
            "constraint_oid": oid("constraint", *found.place, label, str(count)),
            "declared_name": each.name,
            "referenced_table": each.parent,
            "referenced_column_names": list(each.parent_columns),
        }


def indexes(survey: Survey) -> Iterator[Row]:
    for found in survey.found("index"):
        index = found.entry.as_index
        assert index
        table, keys = survey.locate(survey.entries[key_of(index.table)]), ", ".join(index.expressions)
        kind = "UNIQUE INDEX" if index.unique_key else "INDEX"
        yield {
            **table.facts("table"),
            **found.facts("index"),
            "is_unique": bool(index.unique_key),
            "is_primary": False,
            "expressions": f"[{keys}]",
            "sql": f"CREATE {kind} {quoted(found.name)} ON {table.sql_name}({keys});",
        }


def _constraints(found: Found, survey: Survey) -> Iterator[_Constraint]:
    table = defined(found.entry)
    own = table.constraints
    for key, label in zip(own.keys, own.key_names, strict=True):
        kind = "PRIMARY KEY" if key == own.primary_key else "UNIQUE"
        yield _Constraint(kind, key, f"{kind}({_listed(table.fields, key)})", name=label)
    for check, label in zip(own.checks, own.check_names, strict=True):
        text, checked = text_of(check), named_positions(check, table, survey.catalog)
        yield _Constraint("CHECK", checked, f"CHECK({text})", text, name=label)
    for (positions, name, key), label in zip(own.foreign_keys, own.foreign_key_names, strict=True):
        parent = survey.locate(survey.entries[key_of(name)])
        theirs = defined(parent.entry).fields
        referred = f"{parent.sql_name}({_listed(theirs, key)})"
        text = f"FOREIGN KEY ({_listed(table.fields, positions)}) REFERENCES {referred}"
        names = [theirs[at].name for at in key]
        yield _Constraint("FOREIGN KEY", positions, text, None, parent.name, names, label)
    for position in sorted(own.required):
        yield _Constraint("NOT NULL", [position], "NOT NULL")


def _table_text(found: Found, survey: Survey) -> str:
    table = defined(found.entry)
    parts = [_column_text(field, at, table.constraints) for at, field in enumerate(table.fields)]
    parts += [
        each.text
        for each in _constraints(found, survey)
        if len(each.positions) > 1 or each.kind in ("CHECK", "FOREIGN KEY")
    ]
    return f"CREATE {'TEMP ' * found.is_temporary}TABLE {found.sql_name}({', '.join(parts)});"


def _column_text(field: Field, position: int, own: Constraints) -> str:
    text = f"{quoted(field.name)} {_type_of(field)}"
    text += f" COLLATE {field.collation}" if field.collation else ""
    if field.formula:
        text += f" GENERATED ALWAYS AS({text_of(field.formula.expression)})"
    if default := text_of(dict(own.defaults).get(position)):
        text += f" DEFAULT({default})"
    if position in own.required and position not in own.primary_key:
        text += " NOT NULL"
    if (position,) in own.keys:
        text += " PRIMARY KEY" if (position,) == own.primary_key else " UNIQUE"
    return text


def _written_text(type: Node) -> str:
    """Spell a declared type. `type_text` would make VARCHAR(3) of CHAR(3)."""
    match type.args.get("modifiers"):
        case (int(size),):
            return f"{type.this.upper()}({size})"
    return type_text(type)


def _listed(fields: Sequence[Field], positions: Sequence[int]) -> str:
    return ", ".join(quoted(fields[at].name) for at in positions)


def _type_of(field: Field) -> SqlType:
    return (field.formula and field.formula.type) or field.type
