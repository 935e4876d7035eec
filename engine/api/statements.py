"""SQL text, looked at without running it: its statements, its tokens and its tables."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from pelton.api.enums import ExpectedResultType, StatementType, token_type
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.binder.scope.schemas import found_name
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.common.keywords import KEYWORDS
from pelton.planner.logical.catalog import Catalog, View
from pelton.planner.parser import Parsed, parse, syntax, tokens
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node
from pelton.session.catalog import StatementCatalog
from pelton.session.session import Session

# The statements that go by another name than their first word's.
_TYPES = {
    **dict.fromkeys(["BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT"], "TRANSACTION"),
    **dict.fromkeys(["RESET", "USE"], "SET"),
    **dict.fromkeys(["CHECKPOINT", "FORCE"], "CALL"),
    "ANALYZE": "VACUUM",
    "INSTALL": "LOAD",
    **dict.fromkeys(["COMMENT", "REFRESH"], "ALTER"),
    "DEALLOCATE": "DROP",
    "TRUNCATE": "DELETE",
    "MERGE": "MERGE_INTO",
}
_GIVING = {
    **dict.fromkeys(["SELECT", "EXPLAIN", "PRAGMA", "CALL", "EXECUTE"], "QUERY_RESULT"),
    **dict.fromkeys(["INSERT", "UPDATE", "DELETE", "COPY"], "CHANGED_ROWS QUERY_RESULT"),
    **dict.fromkeys(["CREATE", "MERGE_INTO"], "CHANGED_ROWS QUERY_RESULT NOTHING"),
}
_TOKEN_TYPES = {Kind.NUMBER: "numeric_const", Kind.STRING: "string_const", Kind.SYMBOL: "operator"}
_COMMENT = re.compile(r"--.*|/\*(?s:.*?)\*/")


class Statement:
    """One statement of a script. `execute` and `sql` take it in the place of text."""

    __module__ = "pelton"

    def __init__(self, parsed: Parsed, first_word: str, query: str) -> None:
        word = parsed.node.args["kind"] if type(parsed.node) is syntax.Changing else first_word
        name = _TYPES.get(word, word)
        self.type = StatementType[name if name in StatementType.__members__ else "SELECT"]
        self.query, self.named_parameters = query, set(parsed.parameter_names)
        self.expected_result_type = [
            ExpectedResultType[n] for n in _GIVING.get(self.type.name, "NOTHING").split()
        ]


def statements_of(text: str) -> list[Statement]:
    runs = [
        (is_end, list(run)) for is_end, run in groupby(tokens.tokenize(text), lambda each: each.word == ";")
    ]
    words = [run[0].word for is_end, run in runs if not is_end]
    ends = [0, *(run[0].end for is_end, run in runs[1:] if is_end), len(text)]
    spans = zip(parse(text), words, pairwise(ends), strict=False)
    return [Statement(parsed, word, text[start:end]) for parsed, word, (start, end) in spans]


def tokenize(query: str) -> list[tuple[int, Any]]:
    """Return where each token of some SQL starts, and its `token_type`."""
    found, end = [], 0
    for token in tokens.tokenize(query):
        found += [(each.start(), "comment") for each in _COMMENT.finditer(query, end, token.start)]
        is_keyword = token.kind is Kind.WORD and token.word.split()[0].lower() in KEYWORDS
        found.append((token.start, "keyword" if is_keyword else _TOKEN_TYPES.get(token.kind, "identifier")))
        if " " in token.word:  # A phrase such as ORDER BY is two keywords.
            found.append((token.end - len(token.word.split()[1]), "keyword"))
        end = token.end
    found += [(each.start(), "comment") for each in _COMMENT.finditer(query, end)]
    return [(start, token_type[name]) for start, name in found]


def table_names_in(session: Session, text: str, *, qualified: bool) -> set[str]:
    catalog = StatementCatalog(session, {})

    def names() -> set[str]:
        return {name for parsed in parse(text) for name in _table_names(parsed.node, catalog, qualified)}

    return session.planning(CompileTally(), names)


def _table_names(node: Node, catalog: Catalog, qualified: bool, views: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the tables that a statement names, with those of a view in the view's place."""
    for table in node.find_all(syntax.Table):
        if type(table.this) is not syntax.Identifier or _is_common(table):
            continue
        name = found_name([part.name for part in table.parts[:-1]], table.name, catalog)
        view = catalog.relation(name) if catalog.holds(name, "table") and name not in views else None
        if isinstance(view, View) and isinstance(view.definition, Node) and not view.captured:
            yield from _table_names(view.definition, catalog, qualified, (*views, name))
        elif qualified:
            yield ".".join(map(render, table.parts)) + (table.alias and f" AS {table.alias}")
        else:
            yield table.name


def _is_common(table: syntax.Table) -> bool:
    """Tell whether a name is that of a CTE: one declared before the CTE that it is in, or a recursive one."""
    lineage = list(table.lineage())
    for clause in filter(None, (node.args.get("with_") for node in lineage if len(table.parts) == 1)):
        for common in clause.expressions:
            is_within = common in lineage
            if common.alias.lower() == table.name.lower() and (not is_within or clause.args.get("recursive")):
                return True
            if is_within:
                break
    return False
