"""Whole loads from SQL."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.orchestration.projects import CARGO, PORT, struct, tons, write_pipeline
from tests.support import cli, export, load

EXAMPLE = Path(__file__).parents[3] / "mappings/sql-shop"
INCREMENTAL = ("--incremental-mode", "true")


def pipeline(db, folder, **settings):
    """The mapping names a server that `url` replaces."""
    jdbc = {"type": "jdbc", "vendor": "mysql", "url": "jdbc:mysql://${UNUSED}", "database": db.url.database}
    jdbc |= {"username": db.url.username or "none", "password": db.url.password or "none"}
    if db.vendor == "postgres":
        jdbc |= {"vendor": "postgresql", "url": "jdbc:postgresql://${UNUSED}"}
    mapping = [
        struct("ports", {**jdbc, "table": "ports"}, vertices=[PORT]),
        struct("cargo", {**jdbc, "table": "cargo"}, edges=[{**CARGO, "ignored": ["day"]}]),
    ]
    return write_pipeline(folder, mapping=mapping, files={}, defaults={"url": db.text}, **settings) / "pipeline.yaml"


def test_the_example_loads_only_what_was_added(workdir):
    shutil.copytree(EXAMPLE, workdir, dirs_exist_ok=True)
    assert load("-f", "job.json")["loaded"] == 6
    job = Path("job.json")
    job.write_text(job.read_text().replace("(1, 2, 12.5, ", "(3, 1, 1, '2024-05-04'), (1, 2, 12.5, "))
    assert load("-f", "job.json", *INCREMENTAL)["written"] == 1
    assert sorted(each["properties"]["price"] for each in export() if each["type"] == "edge") == [1, 8, 8, 12.5]


def test_sums_stay_exact_and_a_rejected_row_can_be_repaired(db, workdir):
    quote = "`" if db.vendor == "mysql" else '"'
    db.run(
        "CREATE TABLE ports (name varchar(9), docks integer)",
        f"CREATE TABLE cargo ({quote}from{quote} text, {quote}to{quote} text, tons bigint, day integer)",
    )
    db.insert("ports", [("Arn", None), ("Bel", 2)])
    db.insert("cargo", [("Arn", "Bel", 5, 1), ("Arn", "Bel", 2**40, 2), ("Arn", "Bel", 5, 2)])
    path = pipeline(db, workdir, structs={"cargo": {"cursor_column": "day"}})
    flags = ("-f", path, "--max-parse-errors", "9")
    [failures] = map(Path, load(*flags)["failure_files"])
    db.insert("cargo", [("Arn", "Bel", 5, 2)])
    assert load(*flags, *INCREMENTAL)["read"] == (4 if db.vendor == "mysql" else 1)  # Its late row sorts among the old.
    failures.write_text(failures.read_text().replace(f'"tons": {2**40}', '"tons": 100'))
    assert load(*flags, "--failure-mode", "true")["loaded"] == 1
    assert tons(os.environ["GRAPH_ASSETS_TARGET"]) == {"Arn-Bel": 115}


@pytest.mark.slow
def test_five_million_rows_load_in_bounded_memory_and_then_only_the_new_ones(new_db, workdir):
    db = new_db("postgres")
    rows = """SELECT n AS id, 'customer ' || n AS name, n / 7.0::float8 AS score,
              (n % 9999 / 100.0)::numeric(8, 2) AS due,
              timestamptz '2020-01-01Z' + n / 1000 * interval '1 minute' AS changed FROM generate_series({}, {}) n"""
    db.run(f"CREATE TABLE people AS {rows.format(1, 5_000_000)}", "ALTER TABLE people ADD PRIMARY KEY (id)")
    login = {name: str(getattr(db.url, name)) for name in ("host", "port", "username", "password")}
    entry = {"schema": "person", "sql": "SELECT * FROM people", "properties": [{"name": "id", "type": "_id"}]}
    settings = f"mode: postgreSQL\nsqlDatabase: {json.dumps({**login, 'dbname': db.url.database})}\n"
    Path("import.yml").write_text(f"{settings}nodeConfig: [{json.dumps(entry)}]\n")
    Path("pipeline.yaml").write_text("mapping: import.yml\ndefaults: {cursor_column: changed}\n")

    def measured_load():
        command = [Path(sys.executable).with_name("graph-assets"), "load", "-f", "pipeline.yaml", *INCREMENTAL]
        _, status, usage = os.wait4(subprocess.Popen([*command, "--report", "report.json"]).pid, 0)
        report = json.loads(Path("report.json").read_text())
        print(f"{report['read']} rows, {usage.ru_maxrss >> 10} MiB, {usage.ru_utime + usage.ru_stime:.1f} s of CPU")
        assert status == 0 and usage.ru_maxrss * 1024 < 1.5e9
        return report["read"], report["loaded"]

    assert measured_load() == (5_000_000, 5_000_000)
    db.run(f"INSERT INTO people {rows.format(5_000_001, 5_002_500)}")  # The first 999 share the boundary value.
    assert measured_load() == (2500, 2500)
    assert "5002500" in cli("query", "SELECT count(*) FROM person").output.replace(",", "")
