"""The stored schema follows an edited mapping."""

from pathlib import Path

import pytest

from graph_assets.loading.prepare.migration import Migration
from graph_assets.plan.schema import Kind
from graph_assets.targets import target_at
from tests.dialects.native.loading import graph, loaded, run
from tests.support import cli, load, write

BINS = {"in/a.csv": "id,n,next\n1,4,2\n2,5,\n"}
NEXT = [{"label": "NEXT", "from": {"Bin": "id"}, "to": {"Bin": "next"}}]


@pytest.fixture(params=["embedded", pytest.param("neo4j", marks=pytest.mark.servers)])
def target(request, workdir, monkeypatch):
    if request.param == "neo4j":
        monkeypatch.setenv("GRAPH_ASSETS_TARGET", request.getfixturevalue("server")("neo4j").url)
        assert cli("drop", "--yes").exit_code == 0


def bins(files=None, exit=0, key="id", properties=("n",), **columns):
    vertices = [{"label": "Bin", "key": key, "properties": list(properties)}]
    return run(files or {}, exit, path="in", kind="inbox", columns=columns, vertices=vertices, edges=NEXT)


def values():
    return [each.get("n") for name, each in graph().items() if "NEXT" not in name]


def test_a_property_goes_through_several_types(target):
    bins(BINS)
    for type, wanted in (("int32", [4, 5]), ("decimal(3,1)", ["4.0", "5.0"]), ("text", ["4", "5"]), ("double", [4, 5])):
        bins(n=type)
        assert values() == wanted
    assert (bins(n="double")["written"], len(graph())) == (0, 3)


def test_a_key_gets_another_type_and_its_edges_return(target):
    bins({"in/a.csv": "id,n,next\n01,4,02\n02,5,\n"})
    assert bins(id="int")["rejected"] == 0
    assert graph() == {"Bin/1": {"id": 1, "n": "4"}, "Bin/2": {"id": 2, "n": "5"}, "Bin/1 NEXT Bin/2": {}}


def test_archived_rows_keep_the_values_that_fit_and_stop_the_rest(target):
    bins(BINS)
    Path("in/a.csv").unlink()
    bins({"in/b.csv": "id,n,next\n3,6,\n"}, n="int")
    assert values() == [4, 5, 6]
    for edit in ({"n": "date"}, {"n": "int", "id": "int"}):
        said = " ".join(bins(exit=2, **edit)["output"].split())
        assert "the rows of in/a.csv cannot be read again" in said and "--struct rows" in said
    assert values() == [4, 5, 6]


def test_what_another_pipeline_writes_keeps_its_type(target):
    bins(BINS)
    write({"other/pipeline.yaml": "structs: {s: {path: b.csv, vertices: [{label: Bin, key: id, properties: [n]}]}}"})
    write({"other/b.csv": "id,n\n9,x\n"})
    load("-f", "other/pipeline.yaml")
    assert "the pipeline other/pipeline writes it too" in " ".join(bins(exit=2, n="int")["output"].split())


@pytest.mark.servers
def test_what_another_program_wrote_keeps_its_type(server, workdir, monkeypatch):
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", url := server("neo4j").url)
    assert cli("drop", "--yes").exit_code == 0
    bins(BINS)
    with target_at(url).session() as session:
        session.run("CREATE (:Bin {id: '9', n: 'theirs'})").consume()
    assert "other programs wrote some" in " ".join(bins(exit=2, n="int")["output"].split())
    assert values() == ["4", "5", "theirs"]


@pytest.mark.parametrize("then", [{"n": "date"}, {}])
def test_a_run_that_dies_with_the_property_emptied_is_mended_by_the_next(workdir, monkeypatch, then):
    bins({"in/a.csv": "id,n,next\n1,2021-05-17,\n"})
    prepare = Migration.prepare

    def dying(self):
        prepare(self)
        raise OSError("the disk is gone")

    with monkeypatch.context() as patch:
        patch.setattr(Migration, "prepare", dying)
        bins(exit=1, n="date")
    assert values() == [None]
    bins(**then)
    assert values() == ["2021-05-17"]


@pytest.mark.parametrize("edit", ["n: int", "id: int"])
def test_plan_shows_the_edit_and_changes_nothing(workdir, edit):
    bins({"in/a.csv": "id,n,next\n1,4,2\n2,x,\n" if edit == "id: int" else BINS["in/a.csv"]})
    before, file = graph(), Path("pipeline.yaml")
    file.write_text(file.read_text().replace("columns: {}", f"columns: {{{edit}}}"))
    result = cli("plan", "-f", file)
    assert (result.exit_code, "to int64" in result.output, graph()) == (0, True, before)


def test_a_removed_property_leaves_the_schema_and_may_return_as_another_type(workdir):
    bins(BINS)
    bins(properties=())
    assert cli("query", "SELECT * FROM Bin").stdout.split()[:3] == ["_key", "id", "1"]
    bins(n="int")
    assert values() == [4, 5]


def test_a_column_that_no_mapping_uses_changes_nothing(workdir):
    mapping = [{"label": "Bin", "key": "id"}]
    before = loaded({"a.csv": "id\n1\n"}, vertices=mapping)
    assert (run({"a.csv": "id,new\n1,x\n"}, vertices=mapping)["written"], graph()) == (0, before)


@pytest.mark.parametrize(
    ("cell", "types", "wanted"),
    [
        ("9007199254740993", ("int", "text", "double"), 9007199254740992.0),
        ("1.5", ("decimal(4,2)", "decimal(8,2)", "text"), "1.50"),
        ("1.5", ("float", "double"), 1.5),
        ("2021-05-17", ("date", "datetime"), "2021-05-17T00:00:00.000"),
        (UUID := "123e4567-e89b-12d3-a456-426614174000", ("uuid", "text"), UUID),
    ],
)
def test_an_archived_value_outlasts_each_type_that_it_fits(workdir, cell, types, wanted):
    bins({"in/a.csv": f"id,n,next\n1,{cell},\n", "in/b.csv": "id,n,next\n2,,\n"}, n=types[0])
    Path("in/a.csv").unlink()
    for type in types[1:]:
        bins(n=type)
    assert values() == [wanted, None]


def test_a_column_of_json_that_a_star_takes_gets_another_type(workdir):
    mapping = [{"label": "Bin", "key": "id", "properties": "*"}]
    for columns, wanted in (({}, "4"), ({"n": "int"}, 4), ({"n": "text"}, "4")):
        run({"a.jsonl": '{"id": 1, "n": 4}\n'}, columns=columns, vertices=mapping)
        assert values() == [wanted]


@pytest.mark.parametrize(("archived", "wanted"), [(False, "b"), (True, ["a", "b"])])
def test_a_set_becomes_a_single_value_if_its_rows_can_be_read(workdir, archived, wanted):
    mapping = {"label": "Bin", "key": "id", "properties": ["n"]}
    write({"in/a.csv": "id,n\n1,a\n1,b\n", "in/b.csv": "id,n\n2,\n"})
    run({}, path="in", kind="inbox", vertices=[mapping | {"merge": {"n": "union"}}])
    if archived:
        Path("in/a.csv").unlink()
    run({}, path="in", kind="inbox", vertices=[mapping])
    assert values() == [wanted, None]


def test_a_removed_extra_label_goes_unless_another_pipeline_writes_the_label(workdir, monkeypatch):
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", url := str(Path("graph").absolute()))

    def stored_after(*names):
        run({"a.csv": "id\n1\n"}, vertices=[{"label": "Bin", "key": "id", "extra_labels": list(names)}])
        with target_at(url).open(create=False) as opened:
            return opened.schema().label(Kind.VERTEX, "Bin").extra_labels

    assert [stored_after("Box", "Tub"), stored_after("Tub"), stored_after()] == [("Box", "Tub"), ("Tub",), ()]
    other = "structs: {s: {path: b.csv, vertices: [{label: Bin, key: id, extra_labels: Box}]}}"
    write({"other/pipeline.yaml": other, "other/b.csv": "id\n9\n"})
    load("-f", "other/pipeline.yaml")
    assert stored_after() == ("Box",)


def test_undoing_a_failed_change_of_type_brings_back_archived_values(workdir):
    bins({"in/a.csv": "id,n,next\n1,abc,\n"})
    bins(exit=1, n="date")
    Path("in/a.csv").unlink()
    bins()
    assert values() == ["abc"]


def test_another_key_is_refused_while_it_would_lose_repairs(workdir):
    [path] = map(Path, bins({"in/a.csv": "id,n,next\n1,4,\n2,x,\n"}, n="int")["failure_files"])
    path.write_text(path.read_text().replace("2,x,", "2,5,"))
    bins(n="int")
    assert "the repairs of rows of in/a.csv would be lost" in bins(exit=2, n="int", id="int")["output"]
    assert values() == [4, 5]
