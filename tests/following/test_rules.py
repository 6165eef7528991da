"""The rules of docs/guarantees.md that the model test and the cases do not reach."""

import json
from pathlib import Path

import pytest

from graph_assets.loading.ledger.ledger import read_manifest
from graph_assets.targets import target_at
from graph_assets.targets.embedded import blobs
from tests.following.inputs import FOLDER, block, kind, labels, native, ports, sql, table
from tests.loading.harbour import ARGS, INCREMENTAL, PORT, ROUTE, project, rejects, struct, values
from tests.support import cli, export, load, write

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.mark.parametrize("name", ["snapshot", "inbox", "log"])
def test_a_moved_file_is_the_same_file_in_its_new_place(name):
    write({"in/1.csv": "name,docks,log\nArn,1,a\nBel,x,\n", "in/2.csv": "name,docks,log\nArn,10,b\n"})
    project(structs=FOLDER, settings=kind(name))
    load(*INCREMENTAL)
    Path("in/1.csv").rename("in/3.csv")
    report = load(*INCREMENTAL)
    assert (report["read"], values("docks"), values("log")) == (0, {"Arn": 11}, {"Arn": ["b", "a"]})
    assert [row["split"] for row in rejects()] == ["in/3.csv"]


def test_a_rotated_log_counts_each_row_once():
    write({"in/app.log": ports("Arn,1")})
    project(structs=FOLDER, settings=kind("log"))
    load(*INCREMENTAL)
    write({"in/app.log.1": ports("Arn,1", "Arn,10"), "in/app.log": ports("Arn,100")})
    assert (load(*INCREMENTAL)["read"], values("docks")) == (2, {"Arn": 111})


def test_a_last_line_that_was_incomplete_counts_once():
    project("name,docks\nArn,1\nArn,2", settings=kind("log"))
    load(*INCREMENTAL)
    write({"ports.csv": ports("Arn,1", "Arn,20", "Arn,300")})
    load(*INCREMENTAL)
    assert values("docks") == {"Arn": 321}


@pytest.mark.parametrize(
    ("name", "wanted", "stale"), [("inbox", {"Arn": "a", "Bel": "z"}, 1), ("log", {"Arn": "a", "Bel": "a"}, 2)]
)
def test_an_edit_says_how_many_rows_it_cannot_reach(name, wanted, stale):
    write({"in/1.csv": "name,code\nArn,a\n", "in/2.csv": "name,code\nBel,a\n"})
    project(structs=FOLDER, settings=kind(name))
    load(*INCREMENTAL)
    Path("in/1.csv").unlink()
    load(*INCREMENTAL)
    project(structs=[FOLDER[0] | {"vertices": [PORT | {"value_mapping": {"code": {"a": "z"}}}]}], settings=kind(name))
    [warning] = load(*INCREMENTAL)["warnings"]
    assert (values("code"), f"{stale} rows keep their old values" in warning) == (wanted, True)
    assert load(*INCREMENTAL)["warnings"] == []


def test_a_removed_mapping_is_taken_back_and_a_removed_struct_stays_until_it_is_dropped():
    both = struct("routes", [PORT | {"field_mapping": {"from": "name"}, "selected": ["from"]}], [ROUTE])
    project(ports("Cor,1"), "from,to\nArn,Cor\n", structs=[struct("ports", [PORT]), both], settings=kind("snapshot"))
    load(*INCREMENTAL)
    project(ports("Cor,1"), "from,to\nArn,Cor\n", structs=[both | {"edges": []}], settings=kind("snapshot"))
    assert (load(*INCREMENTAL)["removed"], sorted(values("name"))) == (1, ["Arn", "Cor"])
    assert cli("drop", "--yes", "-f", "struct.json", "--struct", "prots").exit_code == 2
    assert "1 elements removed" in cli("drop", "--yes", "-f", "struct.json", "--struct", "ports").output
    assert sorted(values("name")) == ["Arn"]


def test_pipelines_fold_in_the_order_of_their_writes():
    def save(folder, *rows):
        project("name,docks,log\n" + "\n".join(rows) + "\n", folder=folder, settings=kind("snapshot"))
        load("-f", f"{folder}/pipeline.yaml")

    save("a", "Arn,1,a", "Bel,1,a")
    save("b", "Arn,10,b", "Bel,10,b")
    save("a", "Cor,1,a", "Bel,2,c", "Arn,1,a")
    assert (values("docks"), values("log")) == (
        {"Arn": 11, "Bel": 12, "Cor": 1},
        {"Arn": ["a", "b"], "Bel": ["b", "c"], "Cor": ["a"]},
    )


def test_an_explicit_delete_ends_other_pipelines_rows_and_edges_for_good():
    def job(name, rows, **writer):
        login = {"uris": "ezoodb://localhost:9090", "username": "u", "password": "p", "writeMode": "MERGE"}
        reader = {"name": "txtfilereader", "parameter": {"path": f"{name}.csv", "column": ["*"]}}
        entry = {"reader": reader, "writer": {"name": "EZooDBwriter", "parameter": login | writer}}
        write({f"{name}/job.json": {"job": {"content": [entry]}}, f"{name}.csv": rows})
        write({f"{name}/pipeline.yaml": kind("log" if name == "changes" else "snapshot")})
        load("-f", f"{name}/job.json", "--incremental-mode", "true")

    def column(index, role, name="id", **more):
        return {"name": name, "value": f"#{{{index}}}", "type": "string", "columnType": role, **more}

    town = {"labelType": "NODE", "label": "town", "column": [column(0, "uniqueKey"), column(1, "nodeProperty", "size")]}
    road = {"labelType": "EDGE", "label": "road", "srcLabel": "town", "dstLabel": "town"}
    road["column"] = [column(0, "srcUniqueKey"), column(1, "dstUniqueKey")]
    changes = town | {
        "writeMode": "INCR",
        "column": [column(0, "uniqueKey"), column(1, "CUDModeProperty", "op", columnEnum="c,u,d")],
    }
    job("towns", "a,1\nb,2\n", **town)
    job("roads", "a,b\nb,b\n", **road)
    job("changes", "a,d\n", **changes)
    job("towns", "b,3\na,1\n", **town)
    assert values("id") == {"b": "b"}
    job("changes", "a,d\na,c\n", **changes)
    job("roads", "b,b\nb,a\na,b\n", **road)
    assert (values("size"), len([each for each in export() if each["type"] == "edge"])) == ({"b": "3"}, 2)


def test_a_cursor_misses_neither_late_rows_nor_changes_within_its_tick():
    sql("create table port(name text primary key, docks int, at int)")
    sql("insert into port values ('Arn', 1, 1), ('Bel', 2, 5)")
    table({"kind": "snapshot", "cursor_column": "at"})
    load(*INCREMENTAL)
    sql("update port set docks = 20 where name = 'Bel'")
    assert (load(*INCREMENTAL)["read"], values("docks")) == (1, {"Arn": 1, "Bel": 20})
    sql("insert into port values ('Cor', 3, 2)")
    assert (load(*INCREMENTAL)["written"], values("docks")) == (1, {"Arn": 1, "Bel": 20, "Cor": 3})


@pytest.mark.parametrize("key", ["primary key", ""])
def test_a_log_table_may_be_pruned_and_moved(key):
    sql(f"create table port(id integer {key}, name text, docks int)")
    sql("insert into port values (1, 'Arn', 1), (2, 'Arn', 10)")
    table({"kind": "log", "cursor_column": "id"})
    load(*INCREMENTAL)
    sql("delete from port where id = 1; insert into port values (3, 'Arn', 100)")
    load(*INCREMENTAL)
    sql("insert into port values (4, 'Arn', 1000); alter table port rename to harbour")
    table({"kind": "log", "cursor_column": "id"}, table="harbour")
    load(*INCREMENTAL)
    assert values("docks") == {"Arn": 1111}


def test_a_table_counts_once_whether_it_is_read_by_window_or_whole():
    sql("create table port(name text, docks int, day date)")
    sql("insert into port values ('Arn', 1, '2025-03-01'), ('Arn', 10, '2025-03-02')")
    by_day = {"time_column": "day", "partitions": {"type": "daily", "start": "2025-03-01"}}
    for settings in (by_day, {"kind": "snapshot"}, by_day, {"kind": "log"}):
        table(settings)
        load(*INCREMENTAL)
        assert values("docks") == {"Arn": 11}


def test_a_row_that_was_taken_back_leaves_our_storage(tmp_path, monkeypatch):
    monkeypatch.setattr(blobs, "_LARGE", 0)

    def stored():
        with target_at(str(tmp_path / "graph")).open() as graph:
            rows = sum(each.rows for each in read_manifest(graph).segments.values())
        return rows, len(list((tmp_path / "graph/segments").iterdir()))

    project(ports("Arn,1", "Bel,2"), settings=kind("snapshot"))
    load(*ARGS)
    write({"ports.csv": ports("Arn,1")})
    load(*ARGS)
    assert stored() == (1, 1)


def test_a_logs_history_grows_with_the_graph(tmp_path):
    project(settings=kind("log"))
    for batch in range(5):
        write({"ports.csv": ports(*(f"p{row % 3},{batch}" for row in range(1200)))})
        load(*INCREMENTAL)
    with target_at(str(tmp_path / "graph")).open() as graph:
        assert sum(each.rows for each in read_manifest(graph).segments.values()) == 1200 + 3
    assert cli("trace", "port", "p0").stdout.startswith("ports.csv:1199, and 1,599 earlier rows")
    project(ports("p0,1"), structs=[struct("ports", [PORT])], folder="other", settings=kind("snapshot"))
    load("-f", "other/pipeline.yaml")
    cli("drop", "--yes", "-f", "other/pipeline.yaml")
    assert values("docks") == dict.fromkeys(("p0", "p1", "p2"), 4000)


def test_keyless_edges_keep_their_ids_while_their_rows_stand():
    def save(*rows):
        write({"calls.csv": "_from,_to\n" + "".join(f"{row}\n" for row in rows)})
        config = {
            "edgeConfig": [{"schema": "call", "file": "calls.csv"}],
            "settings": {"createNodeIfNotExist": True},
        }
        write({"import.yml": config, "pipeline.yaml": kind("snapshot")})
        report = load("-f", "import.yml")
        return report["written"], report["removed"]

    assert save("x,y", "x,y", "y,z") == (6, 0)
    assert save("y,x", "x,y", "x,y") == (1, 2)
    assert len(export()) == 5


@pytest.mark.parametrize("name", ["inbox", "log"])
def test_rows_of_a_file_that_was_just_archived_outlast_their_mapping(name):
    write({"in/1.csv": "name\nArn\n"})
    load(*native(ports={"path": "in", "kind": name, "vertices": [block(), block("town")]}))
    Path("in/1.csv").unlink()
    write({"in/2.csv": "name\nBel\n"})
    args = native(ports={"path": "in", "kind": name, "vertices": [block()]})
    warnings = load(*args)["warnings"]
    assert labels() == [("port", "Arn"), ("port", "Bel"), ("town", "Arn")]
    assert (["1 rows stay" in each for each in warnings], load(*args)["warnings"]) == ([True], [])


def test_a_removed_mapping_is_taken_back_from_a_file_that_has_moved():
    write({"in/1.csv": "name\nArn\n"})
    load(*native(ports={"path": "in", "kind": "inbox", "vertices": [block(), block("town")]}))
    Path("in/1.csv").rename("in/2.csv")
    load(*native(ports={"path": "in", "kind": "inbox", "vertices": [block()]}))
    assert labels() == [("port", "Arn")]


def test_an_unsettled_folder_remembers_a_file_whose_going_changed_nothing():
    write({"in/1.csv": "name\nArn\n", "in/2.csv": "name\nBel\nArn\n"})
    folder = {"path": "in", "vertices": [block()]}
    load(*native(ports=folder))
    Path("in/1.csv").unlink()
    load(*native(ports=folder))
    write({"in/2.csv": "name\nCor\nBel\n"})
    assert "kind: inbox" in load(*native(ports=folder), exit=1)["output"]
    load(*native(ports=folder | {"kind": "inbox"}))
    assert sorted(values("name")) == ["Arn", "Bel", "Cor"]


def test_a_unique_value_stays_taken_when_another_label_has_its_holders_key():
    vertices = [{"label": {"value": "kind"}, "key": "id", "properties": ["code"]}]
    own = {"path": "in", "kind": "inbox", "vertices": vertices, "rules": [{"property": "code", "unique": True}]}
    write({"pipeline.yaml": json.dumps({"structs": {"rows": own}}), "in/1.csv": "kind,id,code\nb,s,j\na,s,\n"})
    load("-f", "pipeline.yaml")
    write({"in/2.csv": "kind,id,code\nb,q,j\na,s,j\n"})
    assert load("-f", "pipeline.yaml")["rejected"] == 1
