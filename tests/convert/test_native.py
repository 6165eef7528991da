"""`convert --to native`, judged by the graphs that the cases of the three dialects expect."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests.cases.runner import _write, cases, run_case
from tests.support import cli, export, load, write

pytestmark = pytest.mark.usefixtures("workdir")
MAPPINGS = Path(__file__).parents[2] / "mappings"
CASES = {name: case for file in ("hugegraph", "ultipa", "datax") for name, case in cases(file).items()}
SAMPLE = """hg-v1-csv-text-and-json hg-default-skipped-lines hg-value-mapping hg-numbers-and-trimming
hg-date-patterns-and-zones hg-joint-primary-key hg-empty-key-is-passed-over hg-custom-uuid-id hg-unfold-one-end-only
hg-parquet ultipa-headerless-by-position ultipa-prefixes ultipa-json-lines ultipa-numbers-and-decimals
datax-ezoo-templates datax-txtfilereader-options datax-several-content-entries""".split()  # noqa: SIM905


def convert(*arguments, exit=0):
    result = cli("convert", *arguments, "--to", "native", "-o", "native")
    assert result.exit_code == exit, result.output
    assert Path("native/pipeline.yaml").exists() == (exit == 0)
    return " ".join(result.output.split())


def arguments_of(name):
    case = CASES[name]
    _write(case)
    _write(case["runs"][0])
    given = case["runs"][0]["args"]
    return [given[given.index("-f") + 1], *(given[given.index("-s") :][:2] if "-s" in given else ())]


@pytest.mark.parametrize("name", [*SAMPLE[::2], *(pytest.param(each, marks=pytest.mark.slow) for each in SAMPLE[1::2])])
def test_a_case_gives_its_graph_in_native_form(name):
    convert(*arguments_of(name))
    run_case({**CASES[name], "files": {}, "runs": [{"args": ["-f", "native/pipeline.yaml"]}]})


@pytest.mark.parametrize("mapping", ["harbours/struct.json", "library/import.yml"])
def test_an_example_gives_the_same_graph(mapping):
    shutil.copytree(MAPPINGS / Path(mapping).parent, Path(mapping).parent)
    convert(mapping, "--no-compare")
    load("-f", mapping, "--target", "old")
    load("-f", "native/pipeline.yaml", "--target", "new")
    assert export("new") == export("old") != []


def test_all_that_has_no_native_form_is_named():
    said = convert(MAPPINGS / "orchards/job.json", exit=2)
    assert "one transaction over a whole file or job has no native form" in said
    assert "edge/delivers/2: a column that marks rows to create, update or delete has no native form" in said


def test_a_form_that_gives_another_graph_on_the_data_is_refused():
    said = convert(*arguments_of("hg-reinsert-replaces-the-whole-element"), exit=2)
    assert 'it adds 1 of the elements, such as {"key":["Bel"]' in said
    assert "an empty cell keeps the value that an earlier row gave" in said


def test_a_query_with_its_settings_and_without_the_targets_password():
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("create table t (n integer, name text); insert into t values (1, 'a'), (2, 'b')")
    source = {"jdbcUrl": [f"jdbc:sqlite:{Path('shop.db').absolute()}"], "table": ["t"]}
    reader = {"username": "u", "password": "p", "column": ["name", "n"], "where": "n > 1", "connection": [source]}
    columns = [{"name": "id", "value": "#{0}-#{1}", "type": "string", "columnType": "uniqueKey"}]
    writer = {"uris": "ezoodb://127.0.0.1:1/g", "username": "ann", "password": "hunter2", "column": columns}
    entry = {"reader": {"name": "rdbmsreader", "parameter": reader}}
    entry["writer"] = {"name": "EZooDBwriter", "parameter": {**writer, "labelType": "NODE", "label": "box"}}
    write({"job.json": {"job": {"content": [entry]}}, "pipeline.yaml": 'defaults: {schedule: "0 6 * * *", kind: log}'})
    assert "set GRAPH_ASSETS_SECRET_1" in convert("job.json")
    text = Path("native/pipeline.yaml").read_text()
    assert "hunter2" not in text
    assert yaml.safe_load(text)["structs"]["1"].items() >= {"kind": "log", "schedule": {"cron": "0 6 * * *"}}.items()
    load("-f", "native/pipeline.yaml")
    assert [each["key"] for each in export()] == [["b-2"]]


def test_a_topic_is_converted_without_being_read():
    topic = {"type": "KAFKA", "bootstrap_server": "${BROKERS}", "topic": "ports", "group": "g", "format": "JSON"}
    write(
        {
            "struct.json": {
                "version": "2.0",
                "structs": [{"id": "ports", "input": topic, "vertices": [{"label": "port"}]}],
            }
        }
    )
    assert "not compared" in convert("struct.json", "-s", MAPPINGS / "harbours/schema.groovy")
    struct = yaml.safe_load(Path("native/pipeline.yaml").read_text())["structs"]["ports"]
    assert (struct["brokers"], struct["kind"], struct["start"]) == ("${BROKERS}", "log", "newest")
    assert struct["vertices"][0]["properties"] == ["coast", "docks", "ice_free", "goods"]


def test_a_pipeline_yaml_is_not_overwritten():
    shutil.copytree(MAPPINGS / "harbours", "harbours")
    assert "--force" in cli("convert", "harbours/struct.json", "--to", "native").output
    assert "native already" in convert(MAPPINGS / "teashop", exit=2)
