"""load, plan, query, trace and drop, as a user meets them."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import duckdb
import pytest

from graph_assets.errors import ConfigError, Problem
from graph_assets.loading.run import Run
from tests.loading.harbour import ARGS, INCREMENTAL, RELOAD, TOLERANT, project, struct, values
from tests.support import cli, export, load, write

pytestmark = pytest.mark.usefixtures("workdir")


def query(sql):
    result = cli("query", "--json", sql)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from graph_assets.cli import main\n"
        "for args in (['--help'], ['load', '--help']): main(args, standalone_mode=False)\n"
        "print('heavy:', *{'dagster', 'pandas', 'pyarrow', 'duckdb', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("heavy:\n")


def test_a_piped_load_is_plain_and_says_where_it_writes():
    project("name,docks\nArn,1\nBel,\x1b[31m\n", "from,to\nArn,Arn\n")
    result = cli("load", *TOLERANT, dagster=True)
    lines = result.stderr.splitlines()
    assert (result.exit_code, result.stdout, "\x1b" in result.stderr) == (0, "", False)
    assert lines[0] == f"Loading into {os.environ['GRAPH_ASSETS_TARGET']}"
    assert [line.split()[:5] for line in lines[2:5]] == [
        ["vertex/port/ports", "2", "1", "0", "1"],
        ["edge/route/routes", "1", "1", "0", "0"],
        ["total", "3", "2", "0", "1"],
    ]
    [log] = Path(os.environ["GRAPH_ASSETS_HOME"], "logs").iterdir()
    assert "vertex/port/ports: 2 read, 1 loaded" in log.read_text()


def test_a_terminal_gets_a_bar_with_the_rate():
    project("name\nArn\n")
    ours, theirs = pty.openpty()
    script = "from graph_assets.cli import main; main()"
    with subprocess.Popen(
        [sys.executable, "-c", script, "load", *ARGS], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert "━" in shown.decode() and "1 rows, " in shown.decode()


def test_plan_shows_changes_and_writes_nothing():
    structs = [
        struct("ports", [{"label": "port"}]),
        struct("routes", edges=[{"label": "route", "source": ["a"], "target": ["b"]}]),
    ]
    project("name,docks\nArn,1\nBel,2\n", "a,b\n", structs=structs)
    assert "schema: add vertex label 'port'" in cli("plan", *ARGS).stdout
    assert not Path(os.environ["GRAPH_ASSETS_TARGET"]).exists()

    load(*ARGS)
    write({"ports.csv": "name,docks\nArn,1\nBel,3\nCor,4\nDun,x\n", "routes.csv": "a,b\nArn,Cor\nArn,Dun\n"})
    planned = json.loads(cli("plan", "--json", *TOLERANT).stdout)
    assert [{name: count for name, count in each.items() if count} for each in planned["labels"]] == [
        {"kind": "vertex", "label": "port", "created": 1, "changed": 1, "unchanged": 1, "rejected": 1},
        {"kind": "edge", "label": "route", "created": 1, "rejected": 1, "missing_endpoints": 1},
    ]
    assert (planned["schema_changes"], values("docks"), Path("struct").exists()) == ([], {"Arn": 1, "Bel": 2}, False)

    stopped = cli("plan", *ARGS)
    assert (stopped.exit_code, "would fail: stopped after 1 parse error" in stopped.stderr) == (1, True)


def test_trace_lists_every_row_with_its_run():
    project("name\nArn\nBel\n", "from,to\nArn,Arn\nArn,Bel\n")
    first = load(*ARGS)["run_id"]
    write({"ports.csv": "name\nArn\nBel\nArn\n"})
    second = load(*INCREMENTAL)["run_id"]
    for args, places, runs in (
        (["port", "Arn"], ["ports.csv:2", "ports.csv:4"], [first, second]),
        (["port", "Bel"], ["ports.csv:3"], [first]),
        (["route", "Arn", "Bel"], ["routes.csv:3"], [first]),
    ):
        shown = cli("trace", *args).stdout.splitlines()
        assert (shown[::3], [line.split()[2].rstrip(",") for line in shown[2::3]]) == (places, runs)
    assert cli("trace", "port", "Cor").exit_code == 1
    assert "Did you mean 'port'?" in cli("trace", "prot", "Arn").stderr


def test_query_reads_views_and_cannot_write():
    project("name,docks\nArn,1\nArn,2\nBel,4\n", "from,to,miles\nArn,Bel,9\n")
    load(*ARGS)
    assert query("SELECT p.docks, miles FROM route JOIN port p ON p._key = _source") == [{"docks": 3, "miles": 9}]
    assert query("SELECT _source_label, _target FROM route") == [{"_source_label": "port", "_target": "Bel"}]
    assert cli("query", "SELECT name, docks FROM port ORDER BY 1").stdout.split() == [
        "name",
        "docks",
        "Arn",
        "3",
        "Bel",
        "4",
    ]
    for sql in ("DROP VIEW vertex.port", "SELEC 1", "FROM nowhere"):
        assert cli("query", sql).exit_code == 2


def test_odd_names_and_values_stay_text():
    names = ["select", "Select", 'a"b', "c`d'e", "港/口\\", "_key", "seq", "?"]
    quoted = [json.dumps(name, ensure_ascii=False) for name in names]
    script = [f"schema.propertyKey({name}).create()" for name in quoted]
    script += [
        f"schema.vertexLabel({name}).properties({', '.join(quoted)}).primaryKeys({name}).create()" for name in quoted
    ]
    row = {name: f"'); DROP TABLE x; --{name}" for name in names}
    input = {"type": "file", "path": "rows.json", "format": "JSON"}
    write({"schema.groovy": "\n".join(script), "rows.json": row})
    write({"struct.json": {"vertices": [{"label": name, "input": input} for name in names]}})
    load(*ARGS, dagster=True)
    assert {each["label"]: each["properties"] for each in export()} == dict.fromkeys(names, row)
    assert query('SELECT "港/口\\", Select_2 FROM "a""b"') == [{"港/口\\": row["港/口\\"], "Select_2": row["Select"]}]


def test_drop_needs_a_yes_and_forgets_progress():
    project("name,docks\nArn,1\n")
    assert cli("drop", "--yes").exit_code == 0
    load(*ARGS)
    assert (cli("drop").exit_code, len(export())) == (2, 1)
    assert (cli("drop", "--yes").exit_code, export()) == (0, [])
    assert load(*INCREMENTAL)["loaded"] == 1


def test_a_graph_of_a_later_format_is_refused_and_left_alone():
    project("name\nArn\n")
    load(*ARGS)
    with duckdb.connect(Path(os.environ["GRAPH_ASSETS_TARGET"], "graph.duckdb")) as connection:
        connection.execute("UPDATE store.catalog SET format = format + 1")
    assert "later release" in load(*ARGS, exit=1)["output"]


def test_a_target_that_is_no_graph_is_named():
    project("name\nArn\n")
    write({"broken/graph.duckdb": "not a database" * 1000})
    assert "is a file" in load(*ARGS, "--target", "ports.csv", exit=2)["output"]
    assert "not a valid DuckDB" in load(*ARGS, "--target", "broken", exit=1)["output"]


def test_a_load_outlives_the_reader_of_its_status():
    project("name\nArn\n")
    reading, writing = os.pipe()
    os.close(reading)
    script = "from tests.support import *; import sys; from graph_assets.cli import running\n"
    script += "running.materialize = lambda pipeline, run: run.load_all(); main()"
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, "-c", script, "load", *ARGS], stderr=writing, env=os.environ | root)
    os.close(writing)
    assert (done.returncode, values("name")) == (0, {"Arn": "Arn"})


@pytest.mark.parametrize(
    ("stopped_in", "args", "advice"),
    [
        ("finish", [*ARGS, "--clear-all-data", "true"], "without --clear-all-data and with --incremental-mode true."),
        ("check", [*ARGS, "--clear-all-data", "true"], "Nothing was loaded yet"),
        ("finish", RELOAD, "run the same command again."),
        ("finish", [*ARGS, "--dry-run", "true"], "Nothing was written."),
    ],
)
def test_an_interrupted_load_gives_advice_that_works(stopped_in, args, advice):
    project("name\nArn\n")
    with mock.patch.object(Run, stopped_in, side_effect=KeyboardInterrupt):
        assert advice in load(*args, exit=1)["error"]


def test_a_limit_says_how_to_load_the_rest():
    project("name,docks\nArn,x\n")
    assert "To resume, run the same command with --incremental-mode true" in load(*ARGS, exit=1)["output"]


@pytest.mark.parametrize(("found_in", "exit"), [("check", 2), ("_publishing", 1)])
def test_exit_code_2_means_that_nothing_was_written(found_in, exit):
    project("name\nArn\n")
    with mock.patch.object(Run, found_in, side_effect=ConfigError(Problem("ports", "is wrong"))):
        assert load(*ARGS, exit=exit)["error"] == "ports: is wrong"


def test_query_shows_dates_that_python_cannot_hold():
    shown = cli("query", "SELECT 'infinity'::DATE AS a, DATE '12000-01-01' AS b, 7 AS c").stdout
    assert shown.split() == ["a", "b", "c", "infinity", "12000-01-01", "7"]


def test_query_prints_valid_json_for_numbers_that_json_lacks():
    sql = """SELECT 'nan'::DOUBLE AS "NaN", ['inf'::FLOAT, '-inf', 1] AS b, 'a \\" NaN' AS c"""
    assert query(sql) == [{"NaN": "NaN", "b": ["Infinity", "-Infinity", 1], "c": 'a \\" NaN'}]


@pytest.mark.parametrize("command", ["drop", "load"])
def test_the_help_of_what_empties_a_graph_says_whose_data_goes(command):
    assert "also what others wrote" in " ".join(cli(command, "--help").output.split())
