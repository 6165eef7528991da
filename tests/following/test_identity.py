"""A pipeline, a struct or a mapping is known again after a move or a rename, and is not mistaken for another."""

import json
import shutil
from pathlib import Path

import pytest

from graph_assets.loading.revise.history import History
from tests.following.inputs import FOLDER, block, kind, labels, native, ports, sql
from tests.loading.harbour import INCREMENTAL, PORT, project, rejects, struct, values
from tests.support import load, write

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.mark.parametrize("dialect", ["hugegraph", "native"])
def test_moving_the_project_or_editing_its_schedule_reads_nothing(dialect):
    def save(folder, **settings):
        if dialect == "native":
            block = {"label": "port", "key": "name", "properties": {"docks": "docks + 1"}}
            structs = {"ports": {"path": "ports.csv", "columns": {"docks": "int"}, "vertices": [block], **settings}}
            write({"pipeline.yaml": json.dumps({"structs": structs}, indent=len(folder))}, folder)
        else:
            project(ports("Arn,1"), settings={"structs": {"ports": settings}}, folder=folder)
        return load("-f", f"{folder}/pipeline.yaml", "--incremental-mode", "true")["read"]

    write({"a/sea/ports.csv": ports("Arn,1")})
    assert save("a/sea") == 1
    Path("a").rename("elsewhere")
    assert save("elsewhere/sea", schedule="0 3 * * *") == 0


def test_a_pipeline_of_the_same_name_elsewhere_is_not_mistaken_for_it():
    project(ports("Arn,1"), folder="a/sea")
    run = ["-s", "a/sea/schema.groovy", "--incremental-mode", "true", "-f"]
    load(*run, "a/sea/struct.json")
    project(ports("Arn,10"), folder="b/sea")
    assert "`name: sea/struct`" in load(*run, "b/sea/struct.json", exit=1)["output"]
    project(ports("Arn,10"), folder="b/sea", settings={"name": "other"})
    load(*run, "b/sea/struct.json")
    assert values("docks") == {"Arn": 11}


@pytest.mark.parametrize("change", ["folder", "name", "struct"])
def test_what_is_renamed_carries_on(change):
    project(ports("Arn,1", "Bel,x"), folder="sea", settings={"limits": {}})
    load("-f", "sea/pipeline.yaml")
    folder = "ocean" if change == "folder" else "sea"
    shutil.move("sea", folder)
    structs = [struct("ports", [PORT]) | {"id": "harbours" if change == "struct" else "ports"}]
    settings = {"limits": {}} | ({"name": "ocean"} if change == "name" else {})
    project(ports("Arn,1", "Bel,x"), structs=structs, folder=folder, settings=settings)
    assert load("-f", f"{folder}/pipeline.yaml", "--incremental-mode", "true")["read"] == 0
    assert (values("docks"), len(rejects("-f", f"{folder}/pipeline.yaml"))) == ({"Arn": 1}, 1)


@pytest.mark.parametrize("name", ["snapshot", "inbox"])
def test_structs_that_are_known_by_their_number_may_shift(name):
    def run(*files):
        structs = [struct(each, [PORT]) | {"id": str(number)} for number, each in enumerate(files, 1)]
        project(structs=structs, settings=kind(name))
        load(*INCREMENTAL)
        return values("docks")["Arn"]

    write({"a.csv": ports("Arn,1"), "b.csv": ports("Arn,10"), "c.csv": ports("Arn,100")})
    assert [run("a", "b"), run("b"), run("c", "b"), run("a", "b", "c")] == [11, 11, 111, 111]


def test_a_pipeline_and_its_struct_may_be_renamed_at_once():
    project(ports("Arn,1"), structs=[struct("ports", [PORT])], settings={"name": "sea"})
    load(*INCREMENTAL)
    project(ports("Arn,1"), structs=[struct("ports", [PORT]) | {"id": "harbours"}], settings={"name": "ocean"})
    load(*INCREMENTAL)
    assert values("docks") == {"Arn": 1}


def test_another_pipeline_does_not_take_over_one_whose_place_is_gone():
    write({"sea/data.csv": "name\nArn\n", "land/data.csv": "name\nBel\n"})
    load(*native("sea", data={"path": "data.csv", "vertices": [block()]}))
    shutil.rmtree("sea")
    load(*native("land", data={"path": "data.csv", "vertices": [block("town")]}))
    assert labels() == [("port", "Arn"), ("town", "Bel")]


def test_a_table_of_the_same_name_in_another_database_is_another_input():
    def run(folder, port, exit):
        sql(f"create table port(name text primary key); insert into port values ('{port}')")
        url = f"sqlite:///{Path('db.sqlite').rename(f'{folder}.sqlite').absolute()}"
        return load(*native(folder, ports={"url": url, "table": "port", "vertices": [block()]}), exit=exit)["output"]

    run("east", "Arn", 0)
    shutil.rmtree("east")
    assert "`name: east/pipeline`" in run("west", "Bel", 1)
    assert labels() == [("port", "Arn")]


@pytest.mark.parametrize("name", ["inbox", "log"])
def test_a_mapping_carries_on_when_another_of_its_label_comes_or_goes_before_it(name):
    def run(*keys):
        mappings = [PORT | {"field_mapping": {key: "name"}, "selected": [key, "docks"]} for key in keys]
        project(structs=[FOLDER[0] | {"vertices": mappings}], settings=kind(name))
        load(*INCREMENTAL)
        return values("docks")

    write({"in/1.csv": "a,b,docks\nArn,Bel,1\n", "in/2.csv": "a,b,docks\nArn,Bel,10\n"})
    run("a")
    Path("in/1.csv").unlink()
    assert run("b", "a") == {"Arn": 11, "Bel": 10}
    assert run("a") == {"Arn": 11}


def test_a_skipped_struct_is_not_mistaken_for_another_on_its_file():
    codes, docks = (struct("ports", [PORT | {"selected": ["name", each]}]) | {"id": each} for each in ("code", "docks"))
    for structs in ([codes, docks | {"skip": True}], [codes | {"skip": True}, docks]):
        project("name,code,docks\nArn,a,1\n", structs=structs, settings=kind("snapshot"))
        load(*INCREMENTAL)
    assert (values("code"), values("docks")) == ({"Arn": "a"}, {"Arn": 1})


def test_a_file_rewritten_under_another_name_folds_only_what_differs_or_was_passed(monkeypatch):
    def run():
        native(
            ports={
                "path": "in",
                "kind": "snapshot",
                "columns": {"docks": "int"},
                "vertices": [block(properties=["docks"])],
            }
        )
        load("-f", "pipeline.yaml")

    folded, gather = [], History.gather
    monkeypatch.setattr(
        History, "gather", lambda self, dirty, leads: folded.append(len(dirty)) or gather(self, dirty, leads)
    )
    write({"in/a.csv": ports("Arn,1", "Bel,1", "Cor,1", "Dun,1"), "in/b.csv": ports("Arn,2")})
    run()
    Path("in/a.csv").unlink()
    write({"in/c.csv": ports("Arn,1", "Bel,5", "Cor,1", "Dun,1")})
    run()
    assert (values("docks"), folded) == ({"Arn": 1, "Bel": 5, "Cor": 1, "Dun": 1}, [2])
