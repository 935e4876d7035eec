"""What Tab offers at the prompt."""

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

import pelton
from pelton.cli.completion import SqlCompleter
from pelton.cli.shell import Shell


@pytest.fixture
def offered(plain_db, tmp_path, monkeypatch):
    """Complete a text at its `|`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "it's.csv").write_text("zone,zip\n1,2\n")
    plain_db.sql('CREATE TABLE trips (km INT, "Toll Paid" INT, "order" INT, "k\x1b[2J" INT)')
    plain_db.sql("CREATE TABLE towns (kind TEXT)")
    completer = SqlCompleter(Shell(plain_db, "table", {}, "utf-8"))

    def complete(text):
        document = Document(text.replace("|", ""), text.index("|"))
        return [each.text for each in completer.get_completions(document, CompleteEvent())]

    return complete


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("FROM tri|", ["trips"]),
        ("SELECT t.| FROM trips AS t JOIN towns", ["km", '"Toll Paid"', '"order"']),
        ('SELECT "toll| FROM trips', ['"Toll Paid"']),
        ("SELECT kin| FROM towns", ["kind"]),
        ("SELECT kin| FROM trips", []),
        ("SELECT zon| FROM 'data/it''s.csv'", ["zone"]),
        ("SELECT regexp_full|", ["regexp_full_match("]),
        ("FROM read_parq|", ["read_parquet("]),
        ("FROM 'da|", ["data/"]),
        ("FROM 'data/i|", ["it''s.csv"]),
        ("SELE|", ["SELECT"]),
        ("SET memory_l|", ["memory_limit"]),
        (".ti|", [".timer"]),
        (".mode j|", ["json", "jsonl"]),
        (".read data/|", ["it's.csv"]),
        ("-- FROM tri|", []),
    ],
)
def test_offers(offered, text, wanted):
    assert offered(text) == wanted


def test_a_file_that_cannot_be_read_leaves_the_transaction_alone(offered, plain_db, tmp_path):
    (tmp_path / "bad.parquet").write_text("no")
    plain_db.sql("BEGIN; INSERT INTO towns VALUES ('port')")
    assert offered("SELECT zon| FROM 'bad.parquet'") == []
    assert plain_db.sql("COMMIT; FROM towns").fetchall() == [("port",)]


def test_keywords_are_offered_in_an_aborted_transaction(offered, plain_db):
    with pytest.raises(pelton.Error):
        plain_db.sql("BEGIN; INSERT INTO trips (km) VALUES (error('no'))")
    assert offered("ROLLB|") == ["ROLLBACK"]
