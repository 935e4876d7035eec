"""The most that a statement or a file may ask for. `docs/operations.md` has a table of them."""

from typing import NamedTuple

from pelton.planner.errors import DataError, Error, ProgrammingError


class Limit(NamedTuple):
    most: int
    counted: str

    def check(
        self, count: int, subject: str = "The statement", error: type[Error] = ProgrammingError
    ) -> None:
        if count > self.most:
            raise error(f"{subject} has more than the limit of {self.most:,} {self.counted}")

    def check_file(self, count: int, path: str) -> None:
        self.check(count, f'"{path}"', DataError)


SQL_LENGTH = Limit(16 << 20, "characters of SQL")
QUERIES = Limit(50_000, "queries and subqueries, with those of views and macros")
EXPRESSION_SIZE = Limit(2_000_000, "values and operations in one expression")
JOINED_TABLES = Limit(500, "tables and subqueries in one join")
COLUMNS = Limit(100_000, "columns")
FOOTER_BYTES = Limit(1 << 30, "bytes in a Parquet footer")
GROUP_ROWS = Limit(1 << 31, "rows in a Parquet row group")
PAGE_BYTES = Limit(1 << 30, "bytes in a Parquet page, once decompressed")
