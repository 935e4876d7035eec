"""URLs, the pool, transactions and the ORM."""

import datetime as dt
import enum
import weakref
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy import orm, text
from sqlalchemy.dialects import postgresql

import pelton

pytestmark = pytest.mark.filterwarnings("error")


def rows(engine, query):
    with engine.connect() as connection:
        return connection.execute(text(query)).all()


def numbered_table(name="t", *extras, **options):
    columns = sa.Column("id", sa.Integer, primary_key=True), sa.Column("n", sa.Integer)
    return sa.Table(name, sa.MetaData(), *columns, *extras, **options)


@pytest.mark.parametrize(
    ("url", "arguments"),
    [
        ("pelton://?TimeZone=Asia/Tokyo", {}),
        ("pelton:///:memory:", {"TimeZone": "Asia/Tokyo"}),
        ("pelton+pelton://", {"config": {"TimeZone": "Asia/Tokyo"}, "preload_extensions": ["json"]}),
    ],
)
def test_settings_come_from_the_url_or_the_arguments(url, arguments):
    engine = sa.create_engine(url, connect_args=arguments)
    assert rows(engine, "SELECT current_setting('TimeZone')") == [("Asia/Tokyo",)]


def test_a_path_is_passed_on(monkeypatch):
    opened, connect = [], pelton.connect
    monkeypatch.setattr(pelton, "connect", lambda *given: opened.append(given) or connect())
    sa.create_engine("pelton:///shop/stock?read_only=true").connect().close()
    sa.create_engine("pelton:///shop/stock?read_only=false").connect().close()
    assert opened == [("shop/stock", True, None), ("shop/stock", False, None)]


def test_a_named_database_is_shared():
    with pelton.connect(":memory:shop") as db:
        db.execute("CREATE TABLE t AS SELECT 1 AS n")
        assert rows(sa.create_engine("pelton:///:memory:shop"), "FROM t") == [(1,)]


def test_mistakes_in_connecting_are_named():
    with pytest.raises(sa.exc.ArgumentError, match="no server"):
        sa.create_engine("pelton://warehouse")
    with pytest.raises(sa.exc.ProgrammingError, match='Did you mean "workers"'):
        sa.create_engine("pelton://?wrokers=1").connect()
    with pytest.raises(sa.exc.ArgumentError, match="connect_args"):
        sa.create_engine("pelton://", creator=pelton.connect).connect()


def test_an_engine_takes_a_connection_and_leaves_it_open(plain_db):
    plain_db.execute("CREATE TABLE t AS SELECT 1 AS n")
    engine = sa.create_engine("pelton://", connect_args={"connection": plain_db})
    with engine.begin() as connection:
        connection.execute(text("UPDATE t SET n = 2"))
    engine.dispose()
    assert plain_db.execute("FROM t").fetchall() == [(2,)]


def test_threads_see_one_database_and_draw_different_keys(engine):
    (table := numbered_table()).create(engine)

    def insert(n):
        with engine.begin() as connection:
            return connection.execute(table.insert().values(n=n)).inserted_primary_key[0]

    with ThreadPoolExecutor(4) as threads:
        keys = list(threads.map(insert, range(40)))
    assert rows(engine, "SELECT id FROM t ORDER BY n") == [(key,) for key in keys]
    assert sorted(keys) == list(range(1, 41))


def test_the_database_outlasts_its_connections_but_not_its_engine():
    engine = sa.create_engine("pelton://", poolclass=sa.NullPool)
    numbered_table().create(engine)
    assert sa.inspect(engine).has_table("t")
    assert not sa.inspect(sa.create_engine("pelton://")).has_table("t")
    engine.dispose()
    assert not sa.inspect(engine).has_table("t")


def test_a_transaction_is_unseen_until_it_commits(engine):
    (table := numbered_table()).create(engine)
    with engine.connect() as connection:
        connection.execute(table.insert().values(n=1))
        with connection.connection.cursor() as cursor:
            assert cursor.execute("SELECT n FROM t").fetchall() == [(1,)]
        assert rows(engine, "FROM t") == []
        connection.rollback()
        connection.execute(table.insert().values(n=2))
        connection.commit()
        connection.execute(table.insert().values(n=3))
    assert rows(engine, "SELECT n FROM t") == [(2,)]


def test_a_conflict_and_a_savepoint_raise(engine):
    (table := numbered_table()).create(engine)
    with engine.connect() as first, engine.connect() as second:
        first.execute(table.insert().values(n=1))
        first.commit()
        first.execute(table.update().values(n=2))
        with pytest.raises(sa.exc.OperationalError):
            second.execute(table.update().values(n=3))
        with pytest.raises(sa.exc.NotSupportedError, match="savepoint"):
            first.begin_nested()


def test_several_results_stream_at_once(engine):
    with engine.connect() as connection:
        endless = connection.execute(text("FROM range(1000000000000)"))
        assert endless.fetchmany(2) == [(0,), (1,)]
        assert connection.scalar(text("SELECT 5")) == 5
        connection.commit()
        assert endless.fetchone() == (2,)
        endless.close()


def test_frames_are_seen_by_name_or_registered(engine):
    fares = pd.DataFrame({"fare": [1, 2]})
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT sum(fare) FROM fares")) == 3
        connection.execute(text("register(:name, :df)"), {"name": "a", "df": fares})
        connection.connection.register("b", fares)
        assert connection.scalar(text("SELECT count(*) FROM a, b")) == 4


def test_a_frame_that_was_only_in_sight_is_not_kept(engine):
    fares = pd.DataFrame({"fare": [1, 2]})
    held = weakref.ref(fares)
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT 1")) == 1
        del fares
        assert held() is None


def test_the_raw_connection_works_in_the_same_transaction(engine):
    with engine.connect() as connection:
        connection.execute(text("CREATE TABLE t AS SELECT 1 AS n"))
        assert connection.connection.sql("FROM t").to_arrow_table().to_pylist() == [{"n": 1}]
        assert connection.execute(text("FROM t")).cursor.df()["n"].tolist() == [1]
        assert not sa.inspect(engine).has_table("t")


def test_a_tables_sequence_comes_and_goes_with_it(engine):
    table, automatic = numbered_table("it's a.b"), engine.execution_options(isolation_level="AUTOCOMMIT")
    with automatic.connect() as connection:
        with pytest.raises(sa.exc.ProgrammingError):
            numbered_table("bad", sa.CheckConstraint("nope > 0")).create(connection)
        table.create(connection)
        connection.execute(sa.schema.CreateTable(table, if_not_exists=True))
        connection.execute(text("""ALTER TABLE "it's a.b" RENAME TO old"""))
        table.create(connection)
        assert len(sa.inspect(connection).get_sequence_names()) == 2
        assert connection.execute(table.insert()).inserted_primary_key == (1,)
        reflected = sa.Table(table.name, sa.MetaData(), autoload_with=connection)
        connection.execute(text("DROP TABLE old"))
        reflected.drop(connection)
        assert sa.inspect(connection).get_sequence_names() == []
        reflected.create(connection)
        assert connection.execute(reflected.insert()).inserted_primary_key == (1,)


@pytest.mark.parametrize(
    "options", [{"prefixes": ["TEMPORARY"]}, {"schema": "tenant"}, {"implicit_returning": False}]
)
def test_keys_are_drawn_wherever_the_table_is(engine, options):
    table = numbered_table(**options)
    with engine.execution_options(schema_translate_map={"tenant": "other.Shop 1"}).begin() as connection:
        connection.execute(text("""ATTACH ':memory:' AS other; CREATE SCHEMA other."Shop 1" """))
        table.create(connection, checkfirst=True)
        keys = [connection.execute(table.insert().values(n=n)).inserted_primary_key for n in (5, 6)]
        assert keys == [(1,), (2,)]
        assert connection.execute(table.select()).all() == [(1, 5), (2, 6)]


def test_an_identity_follows_its_options(engine):
    identity = sa.Identity(start=10, increment=5, cache=4)
    table = sa.Table("t", sa.MetaData(), sa.Column("n", sa.Integer, identity))
    with engine.begin() as connection:
        table.create(connection)
        assert [connection.scalar(table.insert().returning(table.c.n)) for _ in range(2)] == [10, 15]


def test_executemany_counts_its_rows_and_may_be_an_upsert(engine):
    (table := numbered_table()).create(engine)
    upsert = postgresql.insert(table)
    upsert = upsert.on_conflict_do_update(index_elements=["id"], set_={"n": table.c.n + upsert.excluded.n})
    with engine.begin() as connection:
        assert connection.execute(table.insert(), [{"n": n} for n in range(30_000)]).rowcount == 30_000
        connection.execute(upsert, [{"id": 2, "n": 10}, {"id": 0, "n": 7}])
    assert rows(engine, "FROM t WHERE id < 3 ORDER BY id") == [(0, 7), (1, 0), (2, 11)]


def test_operators_mean_what_sqlalchemy_says(engine):
    big, word = sa.literal(2**60 + 2), sa.literal("a\\bC")
    document = sa.cast(sa.literal({"$x": 1, 'a"b': [2, 3]}, sa.JSON), sa.JSON)
    expected = {
        big // 2: 2**59 + 1,
        sa.literal(7) / 2: Decimal("3.5"),
        sa.literal(7.5) // 2: 3.0,
        word.regexp_match("bc", flags="i"): True,
        ~word.regexp_match("b"): False,
        word.contains("\\b"): True,
        document["$x"].as_integer(): 1,
        document['a"b', -1]: 3,
        sa.literal(Decimal("31943874831932418390.01")): Decimal("31943874831932418390.01"),
        sa.literal(b"\x00'\xff", literal_execute=True): b"\x00'\xff",
        sa.literal(-dt.timedelta(seconds=1.5), literal_execute=True): -dt.timedelta(seconds=1.5),
    }
    with engine.connect() as connection:
        assert list(connection.execute(sa.select(*expected).with_for_update()).one()) == [*expected.values()]


class Mood(enum.Enum):
    calm = 1
    cross = 2


class Base(orm.DeclarativeBase):
    pass


class Owner(Base):
    __tablename__ = "user"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    name: orm.Mapped[str] = orm.mapped_column(unique=True)
    weight: orm.Mapped[float] = orm.mapped_column(server_default="0.1")
    pets: orm.Mapped[list["Pet"]] = orm.relationship(cascade="all, delete-orphan", order_by="Pet.id")


class Pet(Base):
    __tablename__ = "pet"
    id: orm.Mapped[int] = orm.mapped_column(sa.Sequence("pet_ids"), primary_key=True)
    owner_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("user.id"), index=True)
    mood: orm.Mapped[Mood]
    kind: orm.Mapped[str | None] = orm.mapped_column(postgresql.ENUM("cat", "dog", name="kind"))


def test_the_orm_adds_changes_and_deletes(engine):
    for _ in range(2):
        Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        owners = [Owner(name=f"o{n}", pets=[Pet(mood=Mood.calm, kind="cat")]) for n in range(1100)]
        session.add_all(owners)
        session.flush()
        assert dict(session.execute(sa.select(Owner.id, Owner.name)).all()) == {o.id: o.name for o in owners}
        assert dict(session.execute(sa.select(Pet.id, Pet.owner_id)).all()) == {
            owner.pets[0].id: owner.id for owner in owners
        }
        session.commit()
        owners[1].pets[0].mood, owners[1].weight = Mood.cross, 2.5
        session.delete(owners[0])
        session.commit()
        first = session.scalars(
            sa.select(Owner).options(orm.selectinload(Owner.pets)).order_by("id").limit(2)
        )
        assert [(o.name, o.weight, o.pets[0].mood) for o in first] == [
            ("o1", 2.5, Mood.cross),
            ("o2", 0.1, Mood.calm),
        ]
        session.add(Owner(name="o1"))
        with pytest.raises(sa.exc.IntegrityError):
            session.commit()
    Base.metadata.drop_all(engine)
    assert rows(engine, "SELECT relname FROM pg_class UNION ALL SELECT enumlabel FROM pg_enum") == []
