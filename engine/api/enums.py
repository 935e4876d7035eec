"""The enumerations of DuckDB's client, with its members and their numbers."""

from enum import Enum


class _Named(Enum):
    def __repr__(self) -> str:
        return str(self)


def _enum(name: str, members: str) -> type[_Named]:
    return _Named(name, members, start=0, module="pelton")  # type: ignore[call-arg,return-value]


CSVLineTerminator = _enum("CSVLineTerminator", "LINE_FEED CARRIAGE_RETURN_LINE_FEED")
ExpectedResultType = _enum("ExpectedResultType", "QUERY_RESULT CHANGED_ROWS NOTHING")
ExplainType = _enum("ExplainType", "STANDARD ANALYZE")
FunctionNullHandling = _enum("FunctionNullHandling", "DEFAULT SPECIAL")
PythonExceptionHandling = _enum("PythonExceptionHandling", "DEFAULT RETURN_NULL")
PythonUDFType = _enum("PythonUDFType", "NATIVE ARROW")
RenderMode = _enum("RenderMode", "ROWS COLUMNS")
StatementType = _enum(
    "StatementType",
    "INVALID SELECT INSERT UPDATE CREATE DELETE PREPARE EXECUTE ALTER TRANSACTION COPY ANALYZE VARIABLE_SET "
    "CREATE_FUNC EXPLAIN DROP EXPORT PRAGMA VACUUM CALL SET LOAD RELATION EXTENSION LOGICAL_PLAN ATTACH "
    "DETACH MULTI COPY_DATABASE MERGE_INTO",
)
token_type = _enum("token_type", "identifier numeric_const string_const operator keyword comment")
