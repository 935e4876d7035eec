"""The `pelton` command, run as people run it."""

import json
import os
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest
import tpch_data
from scripts import run_script
from wcwidth import wcswidth

import pelton
from pelton.cli.formats import FORMATS

COMMAND = str(Path(sys.executable).with_name("pelton"))
ROWS = "SELECT * FROM (VALUES (1, '日本語'), (22, 'a|b <i>\x1b[31m\n'), (NULL, 'किताब')) t(n, s)"


def run(*arguments, stdin=b"", **environment):
    done = subprocess.run(
        [COMMAND, *arguments], input=stdin, capture_output=True, env=os.environ | environment
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def output(*arguments, **options):
    status, printed, errors = run(*arguments, **options)
    assert (status, errors) == (0, "")
    return printed


def test_table_is_aligned_and_safe_whatever_the_locale():
    lines = output(ROWS, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0").splitlines()
    assert (len({wcswidth(line) for line in lines}), len(lines)) == (1, 8)
    assert "a|b <i>\\x1b[31m\\n" in lines[5]


def test_other_formats():
    assert output("--format", "csv", ROWS) == 'n,s\n1,日本語\n22,"a|b <i>\x1b[31m\n"\n,किताब\n'
    rows = map(json.loads, output("--format", "jsonl", ROWS).splitlines())
    assert [tuple(row.values()) for row in rows] == pelton.sql(ROWS).fetchall()
    lines = output("--format", "markdown", ROWS).splitlines()
    assert lines[:2] + lines[3:4] == ["| n | s |", "| --: | --- |", r"| 22 | a\|b &lt;i&gt;\\x1b\[31m\\n |"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_script_with_settings_and_parameters(tmp_path, encoding):
    script = """-- Größe\r
        CREATE TABLE t AS SELECT $n + 1 AS n, $zip AS zip;
        COPY t TO $out; FROM $out; SELECT current_setting('workers') AS "é";"""
    (tmp_path / "job.sql").write_bytes(script.encode(encoding))
    given = ["--param", "n=1", "--param", "zip=007", "--param", f"out={tmp_path}/t.csv", "--set", "workers=3"]
    given += ["--encoding", "cp1252"]  # A byte-order mark overrules it.
    assert output("-f", tmp_path / "job.sql", "--format", "csv", *given) == "n,zip\n2,007\né\n3\n"


@pytest.mark.parametrize("rows", [0, 1, 200_000])
def test_json_is_one_array(rows):
    printed = output("--format=json", "-c", f"SELECT range AS n, 'a\nb' AS s FROM range({rows})")
    assert json.loads(printed) == [{"n": n, "s": "a\nb"} for n in range(rows)]


def test_database_comes_first(tmp_path):
    shop = tmp_path / "shop"
    assert output(shop, "-c", "CREATE TABLE t AS SELECT 1 AS n") == ""
    assert (
        output(shop, "--format", "csv", "FROM t") == output("--format=csv", shop, stdin=b"FROM t") == "n\n1\n"
    )
    assert "read-only" in run(shop, "--read-only", "DROP TABLE t")[2]


def test_commands_and_files_run_in_turn(tmp_path):
    (tmp_path / "inner.sql").write_text("INSERT INTO t VALUES (2);\n.mode jsonl\n")
    (tmp_path / "job.sql").write_text(f".read {tmp_path}/inner.sql\nSELECT t\n.n FROM t;\n.tables\n.schema t")
    printed = output("-c", "CREATE TABLE t (n INT)", "-f", tmp_path / "job.sql", "-c", ".quit", "-c", "oops")
    assert printed == '{"n":2}\nt\nCREATE TABLE t(n INTEGER);\n'


def test_a_script_that_reads_itself_is_stopped(tmp_path):
    (tmp_path / "job.sql").write_text(f".read {tmp_path}/job.sql")
    assert "reads itself" in run("-f", tmp_path / "job.sql")[2]


def test_the_timer_and_the_help():
    status, printed, errors = run(stdin=b".help\n.timer on\nSELECT 1;\n.timer off\nSELECT 2;")
    assert status == 0 and re.fullmatch(r"Time: [\d.]+ s\n", errors)
    assert all(f".{name} " in printed for name in ("help", "tables", "schema", "timer", "mode", "read"))


def test_a_plan_is_printed_as_lines():
    assert output("EXPLAIN ANALYZE SELECT 1").startswith("The query took")


def test_a_script_does_not_import_the_prompt():
    status, _, imports = run("-c", ".tables", "-c", "SELECT 1", PYTHONPROFILEIMPORTTIME="1")
    assert status == 0 and "pelton.cli.shell" in imports and "prompt_toolkit" not in imports


def test_script_that_is_no_utf8_needs_its_encoding():
    status, _, errors = run(stdin="SELECT 1;\nSELECT 'é'".encode("cp1252"))
    assert status == 1
    assert "line 2 is not valid utf-8" in errors and "--encoding cp1252" in errors


def test_data_on_standard_input():
    query = "SELECT sum(a.n) FROM read_csv('/dev/stdin') a JOIN read_csv('/dev/stdin') b USING (n)"
    assert output("--format=csv", "--set=executor=processes", query, stdin=b"n\n1\n2\n").split()[1] == "3"


def test_standard_input_the_module_and_the_version():
    assert output("--format=csv", stdin=b"SELECT 1 AS a;") == "a\n1\n"
    assert (
        subprocess.check_output([sys.executable, "-m", "pelton", "--version"], text=True)
        == f"pelton {pelton.__version__}\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["SELECT nothing"], '"nothing"'),
        (["--format=csv", "SELECT error(chr(27) || '[2J')"], r"\x1b[2J"),
        (["-f", "absent.sql"], "absent.sql"),
        (["--set", "workers=many", "SELECT 1"], "whole number"),
        (["--param", "x", "SELECT 1"], "name=value"),
        (["--format", "xml", "SELECT 1"], "markdown"),
        (["SELECT 1; SELECT $x"], "$x"),
        (["-c", ".tabels"], 'Did you mean ".tables"'),
        (["-c", ".mode xml"], "markdown"),
        (["-c", ".timer"], ".timer on"),
        (["-c", ".schema absent"], "Type .tables"),
        (["-c", ".read absent.sql"], "absent.sql"),
    ],
)
def test_error_is_short_and_sets_the_status(arguments, message):
    status, printed, errors = run(*arguments)
    assert (status, printed) == (1, "")
    assert errors.startswith("Error: ") and message in errors
    assert "Traceback" not in errors and "\x1b" not in errors


def test_warnings_and_decisions_go_to_standard_error(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n1;2\n3\n4;5\n")
    status, printed, errors = run(
        "--verbose", "--format=csv", f"FROM read_csv('{tmp_path}/t.csv', ignore_errors = true)"
    )
    assert (status, printed) == (0, "a,b\n1,2\n4,5\n")
    assert "delimiter ';'" in errors and "\nWarning: 1 row was rejected" in errors


@pytest.mark.parametrize("arguments", [["--format", each] for each in FORMATS])
def test_closed_pipe_is_quiet(arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [COMMAND, *arguments, "SELECT range, repeat('x', 50) FROM range(10000000000)"], **pipes
    ) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


class Terminal:
    """The prompt on a pseudo-terminal. It draws a prompt whole only once it has turned on bracketed paste."""

    READY = r"\x1b\[\?2004h.*pelton>"

    def __init__(self, history):
        import termios

        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, 100))
        environment = {"PELTON_HISTORY": str(history), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.process = subprocess.Popen(
            [COMMAND], stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | environment
        )
        os.close(theirs)
        self.type("", self.READY)

    def type(self, keys, awaited):
        os.write(self._ours, keys.encode())
        shown = b""
        while not re.search(awaited, shown.decode(errors="replace"), re.DOTALL):
            assert select.select([self._ours], [], [], 200)[0], shown
            shown += os.read(self._ours, 4096)
        return shown.decode(errors="replace")

    def enter(self, keys, awaited=""):
        return self.type(f"{keys}\r", f"{awaited}.*{self.READY}")

    def leave(self):
        os.write(self._ours, b"\x04")
        status = self.process.wait()
        os.close(self._ours)
        return status


@pytest.mark.posix("a pseudo-terminal")
def test_prompt_survives_errors_shows_progress_and_remembers(tmp_path):
    terminal = Terminal(tmp_path / "history")
    terminal.type("SELECT 'a;\r", r"\.\.\.>")
    terminal.enter("b' AS s;", r"a;\\nb")
    terminal.enter("SELECT oops, 's3://id:hush@bucket/a.csv';", "Error")
    terminal.type("SELECT sum(hash(range)) FROM range(10000000000000);\r", r"\d% \[")
    terminal.process.send_signal(2)
    terminal.type("", f"cancelled.*{terminal.READY}")
    terminal.enter("SELECT 6\r* 7;", "42")
    assert terminal.leave() == 0
    assert "s3://***@bucket" in (tmp_path / "history").read_text()
    terminal = Terminal(tmp_path / "history")
    terminal.type("\x1b[A", r"\.\.\.>")
    terminal.enter("", "42")
    assert (terminal.leave(), (tmp_path / "history").stat().st_mode & 0o077) == (0, 0)


@pytest.mark.posix("a pseudo-terminal")
def test_prompt_highlights_and_completes(tmp_path):
    terminal = Terminal(tmp_path / "history")
    assert re.search(r"\x1b\[0;32;1mCREATE", terminal.enter("CREATE TABLE journeys AS SELECT 6 * 7;"))
    terminal.type("FROM jour\t", "(?<!jour)neys")  # A menu may show the whole name before it is filled in.
    terminal.enter(";", "42")
    assert terminal.leave() == 0


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_warm_fills_the_cache(tmp_path):
    assert run("--warm", PELTON_CACHE_DIR=str(tmp_path / "cache"))[0] == 0
    (tmp_path / "t.csv").write_text("city,n\nOslo,1\nRome,\n")
    with pelton.connect(cache_directory=tmp_path / "cache") as db:
        result = db.sql("SELECT city, sum(n), count(*) FROM ? GROUP BY city", [tmp_path / "t.csv"])
        assert (len(result.fetchall()), result.stats.kernels_compiled) == (2, 0)
        for name, path in tpch_data.tables(0.1).items():
            db.register(name, path)
        results = {name: db.sql(sql) for name, sql in tpch_data.QUERIES.items()}
        compiling = [
            name for name, result in results.items() if result.fetchall() and result.stats.kernels_compiled
        ]
        assert compiling == []
        calls = (
            "regexp_extract(city, 'o.'), strptime(n::TEXT, '%d'), list_sum([n / 2]), md5(city), mode(city)"
        )
        result = db.sql(f"SELECT {calls} FROM ? GROUP BY ALL", [tmp_path / "t.csv"])
        assert (len(result.fetchall()), result.stats.kernels_compiled) == (2, 0)


@pytest.mark.slow
def test_the_shares_of_warming_do_not_depend_on_what_a_process_has_imported(tmp_path):
    code = """
        import pelton
        from pelton.cli.warming.functions import share_of_cases

        db = pelton.connect()
        db.sql("SELECT {}").fetchall()
        print([case.name for case in share_of_cases(db, slice(0, None, 2))])
    """
    first, second = (
        run_script(tmp_path, code.format(call)) for call in ("1", "levenshtein('a', 'b'), mode(1)")
    )
    assert first == second and first.count(",") > 500
