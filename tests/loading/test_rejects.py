"""Rejected rows are kept, shown, repaired and reloaded once."""

import csv
from pathlib import Path
from unittest import mock

import pytest

from graph_assets.cli.display import Bar
from tests.dialects.native.loading import run as native_run
from tests.loading.harbour import (
    INCREMENTAL,
    PORT,
    RELOAD,
    ROUTE,
    TOLERANT,
    failure_file,
    failure_rows,
    project,
    rejects,
    struct,
    values,
)
from tests.support import cli, load, write

pytestmark = pytest.mark.usefixtures("workdir")


def edit(name, old, new):
    content = failure_file(name).read_bytes()
    assert old in content
    failure_file(name).write_bytes(content.replace(old, new))


def test_rejects_are_grouped_by_cause_with_their_places():
    project("name,docks\nArn,1\nBel,x\nCor,y\nDun,1,2\n", "from,to\nArn,Lost\n")
    load(*TOLERANT)
    shown = cli("rejects", "-f", "struct.json").stdout
    assert shown.startswith("2 x bad value in column docks (vertex/port/ports of work/struct)\n  ports.csv:3: 'x'")
    assert "1 x unreadable" in shown
    assert "routes.csv:2: the target port 'Lost' does not exist\n    Arn,Lost\n" in shown


def test_a_repaired_row_loads_once_even_if_the_edited_file_is_saved_again():
    project("name,docks\nArn,1\nArn,two\nArn,three\n")
    load(*TOLERANT)
    edit("ports", b"Arn,two", b"Arn,2")
    buffer = failure_file("ports").read_bytes()
    assert (load(*RELOAD)["loaded"], failure_rows("ports")) == (1, ["Arn,three"])

    for again in (buffer, buffer + b"\n"):
        failure_file("ports").write_bytes(again)
        load(*RELOAD)
        assert (values("docks"), failure_rows("ports")) == ({"Arn": 3}, ["Arn,three"])


@pytest.mark.parametrize(
    "resave", [lambda data: data.replace(b"\n", b"\r\n"), lambda data: b"\xef\xbb\xbf" + data.rstrip()]
)
def test_an_editor_may_change_line_ends_and_add_a_bom(resave):
    project('name,docks,code\nArn,x,"two\nlines"\nBel,y,b\n')
    load(*TOLERANT)
    edit("ports", b"Bel,y,b", b"Bel,2,b")
    failure_file("ports").write_bytes(resave(failure_file("ports").read_bytes()))
    load(*RELOAD)
    assert (values("code"), [row["text"] for row in rejects()]) == ({"Bel": "b"}, ['Arn,x,"two\nlines"'])


def test_any_run_applies_a_repair_in_its_rows_place():
    project("name,docks,log\nArn,x,a\nArn,1,b\n")
    load(*TOLERANT)
    edit("ports", b"Arn,x", b"Arn,4")
    write({"ports.csv": "name,docks,log\nArn,x,a\nArn,1,b\nBel,y,c\n"})
    load(*INCREMENTAL)
    assert (values("docks"), values("log"), failure_rows("ports")) == ({"Arn": 5}, {"Arn": ["a", "b"]}, ["Bel,y,c"])


def test_a_repair_stands_in_until_its_row_changes_or_goes():
    project("name,docks\nArn,x\nBel,1\nCor,y\n", settings={"defaults": {"kind": "snapshot"}})
    load(*TOLERANT)
    edit("ports", b"Arn,x", b"Arn,4")
    edit("ports", b"Cor,y", b"Cor,5")
    load(*RELOAD)
    write({"ports.csv": "name,docks\nBel,2\nCor,y\nArn,x\n"})
    assert (load(*INCREMENTAL)["read"], values("docks"), rejects()) == (3, {"Arn": 4, "Bel": 2, "Cor": 5}, [])
    write({"ports.csv": "name,docks\nBel,2\nArn,7\n"})
    load(*INCREMENTAL)
    assert values("docks") == {"Arn": 7, "Bel": 2}


def test_a_repair_that_is_saved_during_a_load_is_applied():
    project("name,docks\nArn,x\n")
    load(*TOLERANT)
    write({"ports.csv": "name,docks\nArn,x\nBel,y\n"})
    with mock.patch.object(Bar, "advanced", lambda *_: edit("ports", b"Arn,x", b"Arn,4")):
        load(*INCREMENTAL)
    assert failure_rows("ports") == ["Arn,4", "Bel,y"]
    load(*INCREMENTAL)
    assert (values("docks"), failure_rows("ports")) == ({"Arn": 4}, ["Bel,y"])


def test_an_old_copy_without_its_comments_is_not_applied_again():
    project("name,docks\nArn,x\nBel,y\n")
    load(*TOLERANT)
    failure_file("ports").write_text("Arn,4\nBel,2\n")
    load(*RELOAD)
    failure_file("ports").write_text("Bel,2\r\nArn,4\r\nCor,1\r\n")
    assert "2 of the rows" in load(*RELOAD)["warnings"][0]
    assert values("docks") == {"Arn": 4, "Bel": 2, "Cor": 1}


def test_rows_may_be_removed_and_added():
    project("name,docks\nArn,x\nBel,y\n")
    load(*TOLERANT)
    edit("ports", b"Arn,x\n", b"")
    edit("ports", b"Bel,y\n", b"Bel,1\nCor,2\n")
    load(*RELOAD)
    assert (values("docks"), rejects(), failure_file("ports").exists()) == ({"Bel": 1, "Cor": 2}, [], False)


@pytest.mark.parametrize("keep_comments", [True, False])
def test_a_reload_applies_only_the_mapping_that_failed(keep_comments):
    vertex = PORT | {"field_mapping": {"from": "name"}, "selected": ["from", "docks"]}
    project(
        routes="from,to,docks,miles\nArn,Arn,3,x\n",
        structs=[struct("routes", [vertex], [ROUTE | {"selected": ["miles"]}])],
    )
    load(*TOLERANT)
    edit("routes", b"3,x", b"3,7")
    if not keep_comments:
        failure_file("routes").write_text("Arn,Arn,3,7\n")
    load(*RELOAD)
    assert (values("docks"), values("miles")) == ({"Arn": 3}, {"Arn-Arn": 7})


def test_a_reload_applies_only_the_elements_that_failed():
    structs = [struct("ports", [PORT]), struct("routes", edges=[ROUTE | {"unfold_target": True}])]
    project("name\nArn\nBel\n", "from,to,miles\nArn,Bel|Cor|Dun,5\n", structs=structs)
    assert load(*TOLERANT)["rejected"] == 1
    assert failure_rows("routes") == ["Arn,Bel|Cor|Dun,5"]

    edit("routes", b",5\n", b",five\n")  # Failing as a whole in between must not widen what is owed.
    load(*RELOAD)
    edit("routes", b",five\n", b",5\n")
    write({"ports.csv": "name\nArn\nBel\nCor\n"})
    load(*INCREMENTAL)
    load(*RELOAD)
    assert values("miles") == {"Arn-Bel": 5, "Arn-Cor": 5}
    assert [row["element"] for row in rejects()] == [2]


@pytest.mark.parametrize(("kind", "rows"), [("snapshot", ["Bel,y"]), ("log", ["Arn,x", "Bel,y"])])
def test_a_rewritten_files_rejects_go_only_if_its_rows_do(kind, rows):
    project("name,docks\nArn,x\nBel,1\n", settings={"defaults": {"kind": kind}})
    load(*TOLERANT)
    write({"ports.csv": "name,docks\nArn,4\nBel,y\n"})
    load(*INCREMENTAL, "--allow-removals", "true")
    assert failure_rows("ports") == rows


def test_a_failure_file_keeps_its_inputs_charset_and_bad_bytes():
    rows = "name,docks\n港,多\n".encode("gbk") + b"\xff\xff,1\n"
    project(rows, structs=[struct("ports", [PORT], charset="GBK")])
    load(*TOLERANT)
    assert b"\n\xff\xff,1\n" in failure_file("ports").read_bytes()
    edit("ports", "港,多".encode("gbk"), "港,2".encode("gbk"))
    load(*RELOAD)
    assert values("docks") == {"港": 2}


def test_edits_for_another_graph_are_kept_aside():
    project("name,docks\nArn,x\n")
    load(*TOLERANT)
    edit("ports", b"Arn,x", b"Arn,4")
    assert "another graph" in load(*TOLERANT, "--target", "other")["output"]
    assert "Arn,4" in failure_file("ports").with_suffix(".edited").read_text()
    assert [row["text"] for row in rejects("--target", "other")] == ["Arn,x"]


@pytest.mark.parametrize("name", ["../up", "..", "a/b\\c:d", "港" * 200])
def test_a_struct_id_cannot_steer_its_failure_file(name):
    project("name,docks\nArn,x\n", structs=[struct("ports", [PORT]) | {"id": name}])
    [path] = load(*TOLERANT)["failure_files"]
    assert Path(path).resolve().parent == Path("struct/failure-data").resolve()
    assert load(*RELOAD)["rejected"] == 1


@pytest.mark.parametrize("line", ["#### PARSE ERROR: b", "\\#### b"])
def test_a_row_may_look_like_a_comment(line):
    project(f'name,docks,code\nArn,x,"a\n{line}\nc"\nBel,y,"{line}\n{line}"\n')
    load(*TOLERANT)
    edit("ports", b"Bel,y", b"Bel,1")
    load(*RELOAD)
    assert [row["text"] for row in rejects()] == [f'Arn,x,"a\n{line}\nc"']
    assert values("code") == {"Bel": f"{line}\n{line}"}


def test_an_editor_may_stay_open_across_reloads():
    project("name,docks\nArn,x\nBel,y\n")
    load(*TOLERANT)
    edit("ports", b"Arn,x\n", b"Arn,1\nCor,1\nCor,1\n")
    buffer = failure_file("ports").read_bytes()
    load(*RELOAD)
    failure_file("ports").write_bytes(buffer.replace(b"Bel,y", b"Bel,2"))
    assert "3 of the rows" in load(*RELOAD)["warnings"][0]
    assert (values("docks"), rejects()) == ({"Arn": 1, "Bel": 2, "Cor": 2}, [])


@pytest.mark.parametrize(
    ("format", "rows"),
    [
        ("JSON", '{"name": "A\\"", "docks": 1}\n{\n  "name": "B\\"",\n  "docks": 2\n}\n'),
        ("CSV", 'A",1\nB",2\n'),
        ("CSV", '"A""",1,"\n"\n"B""",2\n'),
    ],
)
def test_added_rows_are_cut_as_their_format_is(format, rows):
    ports = '{"name": "A", "docks": "x"}' if format == "JSON" else "name,docks,code\nA,x\n"
    project(ports, structs=[struct("ports", [PORT], format=format)])
    load(*TOLERANT)
    failure_file("ports").write_text(rows)
    load(*RELOAD)
    assert (values("docks"), rejects()) == ({'A"': 1, 'B"': 2}, [])


def unfolded_routes():
    structs = [struct("ports", [PORT]), struct("routes", edges=[ROUTE | {"unfold_target": True}])]
    project("name\nArn\nBel\nCor\n", "from,to,miles\nArn,Bel|Kor|Arn,5\n", structs=structs)
    load(*TOLERANT)


@pytest.mark.parametrize("items", ["Cor", "Bel|Arn", "Cor|Bel|Cor|Arn"])
def test_a_repaired_list_takes_the_place_of_all_its_items(items):
    unfolded_routes()
    edit("routes", b"Arn,Bel|Kor|Arn", f"Arn,{items}".encode())
    load(*RELOAD)
    assert (values("miles"), rejects()) == ({f"Arn-{each}": 5 * items.count(each) for each in items.split("|")}, [])


def test_giving_up_a_list_keeps_the_items_that_loaded():
    unfolded_routes()
    edit("routes", b"Arn,Bel|Kor|Arn,5\n", b"")
    write({"ports.csv": "name\nArn\nBel\nCor\nKor\n"})
    load(*INCREMENTAL)
    assert (values("miles"), rejects()) == ({"Arn-Arn": 5, "Arn-Bel": 5}, [])


def test_a_row_that_only_lost_its_comment_is_the_same_reject():
    unfolded_routes()
    failure_file("routes").write_text("Arn,Bel|Kor|Arn,5\n")
    load(*RELOAD)
    assert (values("miles"), [row["line"] for row in rejects()]) == ({"Arn-Arn": 5, "Arn-Bel": 5}, [2])


def test_repairs_that_go_unused_are_announced():
    project("name,docks\nArn,x\n")
    load(*TOLERANT)
    edit("ports", b"Arn,x", b"Arn,4")
    cli("drop", "--yes")
    [warning] = [each for each in load(*RELOAD)["warnings"] if "ports.edited" in each]
    assert ("left out" in warning, "Arn,4" in failure_file("ports").with_suffix(".edited").read_text()) == (True, True)


def test_an_emptied_file_leaves_no_rejects():
    project("Arn,x\n", structs=[struct("ports", [PORT], header=["name", "docks"])])
    load(*TOLERANT)
    write({"ports.csv": ""})
    load(*TOLERANT)
    assert rejects() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_file_saved_in_another_encoding_is_refused_and_can_be_saved_again(encoding):
    project("name,docks\nÅre,x\n".encode("latin-1"), structs=[struct("ports", [PORT], charset="ISO-8859-1")])
    load(*TOLERANT)
    before, repaired = rejects(), failure_file("ports").read_text("latin-1").replace("re,x", "re,1")
    failure_file("ports").write_text(repaired, encoding)
    assert "another encoding than iso8859-1" in " ".join(load(*RELOAD, exit=1)["output"].split())
    assert rejects() == before
    failure_file("ports").write_text(repaired, "latin-1")
    load(*RELOAD)
    assert (values("docks"), rejects()) == ({"Åre": 1}, [])


def test_a_spreadsheet_may_quote_the_comments():
    project("name,docks\nArn,x\nBel,y\n")
    load(*TOLERANT)
    rows = csv.reader(failure_file("ports").read_text().replace("Arn,x", "Arn,1").splitlines())
    with failure_file("ports").open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    load(*RELOAD)
    assert (values("name"), [row["line"] for row in rejects()]) == ({"Arn": "Arn"}, [3])


def test_a_reload_needs_no_input():
    project("name,docks\nArn,x\n")
    load(*TOLERANT)
    edit("ports", b"Arn,x", b"Arn,1")
    for name in ("ports.csv", "routes.csv"):
        Path(name).unlink()
    assert load(*RELOAD)["loaded"] == 1


def test_a_row_that_fails_as_a_vertex_and_as_an_edge_is_listed_for_the_bad_cell():
    native_run(
        {"ports.csv": "name,docks,next\nArn,4,Arn\nBel,seven,Arn\n"},
        columns={"docks": "int"},
        vertices=[{"label": "Port", "key": "name", "properties": ["docks"]}],
        edges=[{"label": "NEXT", "from": {"Port": "name"}, "to": {"Port": "next"}}],
    )
    [_, comment, row] = Path("failure-data/rows.error").read_text().splitlines()
    assert ("column docks" in comment, row) == (True, "Bel,seven,Arn")
