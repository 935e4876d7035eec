import duckdb
import pyarrow.compute as pc
from duckdb.sqltypes import BIGINT, VARCHAR


def initials(name: str) -> str:
    return "".join(word[0].upper() for word in name.split())


def to_number(text):
    return int(text)


con = duckdb.connect()
con.create_function("initials", initials)
con.create_function("to_number", to_number, [VARCHAR], BIGINT, exception_handling="return_null")
con.create_function("shout", lambda texts: pc.utf8_upper(texts), [VARCHAR], VARCHAR, type="arrow")
con.create_function("or_zero", lambda n: n or 0, [BIGINT], BIGINT, null_handling="special")
print(
    con.sql("""
    SELECT initials(place), shout(place), or_zero(to_number(code))
    FROM (VALUES ('new south wales', '12'), ('fife', 'x'), (NULL, NULL)) v(place, code)
""").fetchall()
)
con.remove_function("initials")
try:
    con.sql("SELECT initials('a b')")
except duckdb.CatalogException:
    print("removed")
