"""SQL text to syntax trees, by recursive descent over DuckDB's grammar.

`tokens` cuts the text up, and a `Cursor` moves through one statement's tokens. Each rule of the grammar is a
function that takes the cursor and returns nodes of `syntax`. The rules descend from `statements` through
`queries` and `tables` to `expressions` and `operands`.
"""

from pelton.planner.parser.scripts import Parsed, is_complete, parse, parse_type

__all__ = ["Parsed", "is_complete", "parse", "parse_type"]
