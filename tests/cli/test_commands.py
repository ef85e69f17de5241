import dataclasses
import os
import pty
import re
import shlex
import sys
from pathlib import Path

import pytest

from adbc_arrowttc import cli, manifest
from tests.sandbox.child import PROJECT_ROOT

ONE = "SELECT 'it works' a FROM dual"


def without_password(server):
    return server.uri.replace(f":{server.password}@", "@")


def test_query_prints_a_table(arrowttc):
    sql = "SELECT 1.5 n, 'a' || CHR(27) || '[0m' s, NULL x, RPAD('w', 12, 'w') long_one FROM dual"
    assert arrowttc("query", sql, "--max-width", 8).stdout.splitlines() == [
        "  N  S         X     LONG_ONE",
        "---  --------  ----  --------",
        "1.5  a\\x1b[0m  NULL  wwwwwww…",
        "(1 row)",
    ]


def test_query_says_when_there_are_more_rows(arrowttc):
    sql = "SELECT LEVEL FROM dual CONNECT BY LEVEL <= 3"
    assert "the first 2 rows" in arrowttc("query", sql, "--max-rows", 2).stdout
    assert "(3 rows)" in arrowttc("query", sql, "--max-rows", 3).stdout


def test_query_commits_a_change(arrowttc, sql, table):
    arrowttc("query", f"CREATE TABLE {table} (n NUMBER(3))")
    assert "1 row changed" in arrowttc("query", f"INSERT INTO {table} VALUES (7)").stdout
    assert sql(f"SELECT * FROM {table}") == [(7,)]


def test_schema(arrowttc, sql, server, table):
    sql(f"CREATE TABLE {table} (price NUMBER(10,2), seen DATE)")
    assert arrowttc("schema", f"{server.user}.{table}".lower()).stdout.splitlines()[2:] == [
        "PRICE   NUMBER(10,2)  decimal128(10, 2)",
        "SEEN    DATE          timestamp[s]",
    ]


def test_passwords(arrowttc, server, monkeypatch):
    uri = ("--uri", without_password(server))
    assert "ARROWTTC_PASSWORD" in arrowttc("query", ONE, *uri, code=3).stderr
    prompted = arrowttc("query", ONE, *uri, "-W", input=server.password + "\n")
    assert "it works" in prompted.stdout and server.password not in prompted.output
    monkeypatch.setenv("ARROWTTC_PASSWORD", server.password)
    assert "it works" in arrowttc("query", ONE, *uri).stdout
    monkeypatch.setenv("ARROWTTC_PASSWORD", "hunter2")
    assert "it works" in arrowttc("query", ONE).stdout  # the URI's own wins


def test_a_wrong_password_is_not_shown(arrowttc, server):
    uri = dataclasses.replace(server, password="hunter2").uri
    result = arrowttc("query", ONE, "--uri", uri, code=3)
    assert "ORA-01017" in result.stderr and "hunter2" not in result.output


def test_a_profile(arrowttc, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ADBC_DRIVER_PATH", str(manifest.install(tmp_path / "drivers").parent))
    monkeypatch.setenv("ADBC_PROFILE_PATH", str(tmp_path))
    monkeypatch.setenv("ARROWTTC_URI", "not this one")
    monkeypatch.setenv("ARROWTTC_PASSWORD", server.password)
    Path("sales.toml").write_text(
        f'profile_version = 1\ndriver = "arrowttc"\n[Options]\nuri = "{without_password(server)}"\n'
    )
    assert "it works" in arrowttc("query", ONE, "--profile", "sales").stdout
    nine = "SELECT CAST(level AS NUMBER(9)) n FROM dual CONNECT BY level <= 9"
    arrowttc("export", nine, "out.csv", "--profile", "sales", "--partition-on", "n")
    assert sorted(Path("out.csv").read_text().split()[1:]) == list("123456789")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("-o", "number_maping=double"), "number_mapping"),
        (("-o", "hunter2"), "NAME=VALUE"),
        (("--uri", "oracle://h/s", "--profile", "p"), "not both"),
    ],
)
def test_bad_flags(arrowttc, flags, words):
    result = arrowttc("query", ONE, *flags, code=2)
    assert words in result.stderr and "hunter2" not in result.output


def test_no_database_named(arrowttc, monkeypatch):
    monkeypatch.delenv("ARROWTTC_URI")
    assert "--uri" in arrowttc("query", ONE, code=2).stderr


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(SystemExit, match=r"needs duckdb.*\[cli\]"):
        cli.main()


def test_a_terminal_gets_a_progress_bar(process):
    controller, terminal = pty.openpty()
    export = process("export", ONE, "out.csv", stderr=terminal, env=os.environ | {"TERM": "xterm"})
    assert export.wait() == 0
    shown = os.read(controller, 1 << 16)
    os.close(controller)
    os.close(terminal)
    assert b"Exporting" in shown


def test_the_manual(arrowttc, tables_to_drop):
    """Runs each `$` line of docs/cli.md, and compares what it prints."""
    tables_to_drop += ["PRICES", "PRICES_COPY"]
    page = (PROJECT_ROOT / "docs" / "cli.md").read_text("utf-8")
    blocks = "".join(re.findall(r"(?ms)^```console\n(.*?)^```", page))
    examples = re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", blocks)
    assert len(examples) > 5
    for line, output in examples:
        program, *arguments = shlex.split(line)
        if program == "cat":
            Path(arguments[0]).write_text(output, "utf-8")
        else:
            assert arrowttc(*arguments).output == output
