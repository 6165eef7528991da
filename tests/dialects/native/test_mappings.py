"""What the keys of a vertex or an edge mean."""

import pytest

from tests.dialects.native.loading import graph, loaded, reasons, run

pytestmark = pytest.mark.usefixtures("workdir")
TAG = "0a1b2c3d-0000-4000-8000-00000000000f"
BIN = {"label": "Bin", "key": "id"}


def test_every_type():
    cells = {
        "boolean": ("Yes", True),
        "int": ("3.0", 3),
        "int8": ("-128", -128),
        "uint64": (str(2**64 - 1), 2**64 - 1),
        "double": ("1e-3", 0.001),
        "decimal(6,2)": ("1.5", "1.50"),
        "decimal": ("0." + "1" * 50, "0." + "1" * 50),
        "uuid": (TAG.upper(), TAG),
        "date": ("2021-05-17", "2021-05-17"),
        "instant": ("2021-05-17 12:00", "2021-05-17T10:00:00.000Z"),
        "datetime": ("2021-05-17T12:00:00.5", "2021-05-17T12:00:00.500"),
        "blob": ("0x00ff", "AP8="),
        "point": ("POINT(1.5 2)", {"latitude": 1.5, "longitude": 2}),
        "date[]": ('["2021-05-17"]', ["2021-05-17"]),
        "set(int)": ("[2, 1, 2]", [1, 2]),
        "vector(2)": ("[0.5, 1]", [0.5, 1]),
    }
    rows = ["\t".join(["id", *cells]), "\t".join([" 007 ", *(cell for cell, _ in cells.values())])]
    settings = {"columns": {name: name for name in cells}, "time_zone": "Europe/Oslo"}
    found = loaded({"a.tsv": "\n".join(rows)}, **settings, vertices=[{**BIN, "properties": "*"}])
    assert found == {"Bin/007": {"id": "007", **{name: value for name, (_, value) in cells.items()}}}


@pytest.mark.parametrize(
    ("type", "good", "bad", "reason"),
    [
        ("int", "1", "1.5", "'1.5'"),
        ("int8", "1", "128", "128"),
        ("date", "2021-05-17", "2021-05-17T10:00:00", "2021-05-17T10"),
        ("vector(2)", "[1, 2]", "[1]", "2"),
        ("text[]", '["a"]', "a;b", "list_separator"),
    ],
)
@pytest.mark.parametrize("value", ["x", "coalesce(x)"])
def test_a_cell_that_does_not_fit_is_rejected_also_inside_an_expression(type, good, bad, reason, value):
    files = {"a.tsv": f"id\tx\n1\t{good}\n2\t{bad}\n"}
    [said] = reasons(run(files, columns={"x": type}, vertices=[{**BIN, "properties": {"x": value}}]))
    assert reason in said
    assert list(graph()) == ["Bin/1"]


def test_values():
    values = {"a": "unit price", "b": "from", "c": '"unit price" * 2', "d": 4, "e": True, "f": {"constant": "007"}}
    values |= {"g": "upper(\"from\") || '$${x}'", "h": "note.city", "i": "list_transform(tags, lambda t: t || '!')"}
    files = {"a.csv": 'ID,Unit Price,from,note,tags\n1,3,Arn,"{""city"": ""Bel""}",a;b\n'}
    settings = {"columns": {"unit price": "int", "tags": "text[]"}, "list_separator": ";"}
    assert loaded(files, **settings, vertices=[{**BIN, "properties": values}])["Bin/1"] == {
        "id": "1",
        "a": 3,
        "b": "Arn",
        "c": 6,
        "d": 4,
        "e": True,
        "f": "007",
        "g": "ARN${x}",
        "h": "Bel",
        "i": ["a!", "b!"],
    }


def test_every_column_but_some_and_more():
    mapping = {**BIN, "properties": {"*": "*", "loud": "upper(a)"}, "except": "b"}
    found = loaded({"a.csv": "ID,a,B,c\n1,x,y,NULL\n"}, nulls=["", "NULL"], vertices=[mapping])
    assert found == {"Bin/1": {"id": "1", "a": "x", "loud": "X"}}


def test_each_way_to_merge_ignores_nulls():
    ways = ["last", "first", "sum", "min", "max", "union", "append"]
    mapping = {**BIN, "properties": dict.fromkeys(ways, "n"), "merge": {each: each for each in ways}}
    found = loaded({"a.csv": "id,n\n1,\n1,2\n1,5\n1,1\n1,5\n1,3\n1,\n"}, columns={"n": "int"}, vertices=[mapping])
    assert [found["Bin/1"][each] for each in ways] == [3, 2, 16, 1, 5, [1, 2, 3, 5], [2, 5, 1, 5, 3]]


def test_a_condition_guards_the_expressions_behind_it():
    mapping = {**BIN, "where": "kind = 'n'", "properties": {"n": "value::int"}}
    report = run({"a.csv": "id,kind,value\n1,n,4\n2,t,four\n3,n,five\n4,,6\n"}, where="id <> '3'", vertices=[mapping])
    assert (report["skipped"], report["rejected"], graph()) == (3, 0, {"Bin/1": {"id": "1", "n": 4}})


def test_a_failed_expression_rejects_its_row_with_the_reason():
    [said] = reasons(run({"a.csv": "id,v\n1,4\n2,four\n"}, vertices=[{**BIN, "properties": {"n": "v::int"}}]))
    assert "v::int" in said and "'four'" in said


def test_a_row_with_a_bad_item_gives_no_element():
    files = {"a.jsonl": '{"bins": [{"id": 1, "n": 1}, {"id": 2, "n": "x"}]}\n{"bins": [{"id": 3}, {"id": 4, "n": 0}]}'}
    mapping = {**BIN, "each": "bins", "properties": {"id": "item.id"}, "where": "item.n is distinct from 0"}
    assert run(files, columns={"item.n": "int"}, vertices=[mapping])["rejected"] == 1
    assert list(graph()) == ["Bin/3"]


def test_each_over_an_expression():
    tag = {"label": "Tag", "each": "string_split(tags, '|')", "key": "name", "properties": {"name": "item"}}
    edge = {"label": "HAS", "each": tag["each"], "from": {"Bin": "id"}, "to": {"Tag": "item"}}
    found = loaded({"a.csv": "id,tags\n1,a|b\n2,\n"}, vertices=[BIN, tag], edges=[edge])
    assert sorted(found) == ["Bin/1", "Bin/1 HAS Tag/a", "Bin/1 HAS Tag/b", "Bin/2", "Tag/a", "Tag/b"]


def test_labels_from_rows_and_endpoints_of_any_label():
    files = {"a.csv": "id,type,next,how\n1,Bin,2,FEEDS\n2,Box,,\n3,Bin,4,FEEDS\n4,Bin,,\n4,Box,,\n"}
    edge = {"label": {"value": "how"}, "from": {"*": "id"}, "to": {"*": "next"}}
    report = run(files, vertices=[{"label": {"value": "type"}, "key": "id"}], edges=[edge])
    assert sorted(graph()) == ["Bin/1", "Bin/1 FEEDS Box/2", "Bin/3", "Bin/4", "Box/2", "Box/4"]
    assert report["rejected"] == 1


def test_a_key_of_several_parts():
    edge = {"label": "NEXT", "from": {"Bin": ["row", "n"]}, "to": {"Bin": ["row", "nullif(n + 1, 3)"]}}
    vertex = {"label": "Bin", "key": ["row", "n"]}
    found = loaded({"a.csv": "row,n\na,1\na,2\n"}, columns={"n": "int"}, vertices=[vertex], edges=[edge])
    assert sorted(found) == ["Bin/a/1", "Bin/a/1 NEXT Bin/a/2", "Bin/a/2"]


def test_a_key_that_no_json_row_has_is_pointed_out():
    report = run({"a.jsonl": '{"id": 1, "colour": "red"}'}, vertices=[{**BIN, "properties": ["colur"]}])
    assert "none has 'colur'. Did you mean 'colour'?" in " ".join(report["output"].split())


def test_an_endpoint_among_some_labels():
    files = {"a.csv": "id,type,next\n1,Bin,2\n2,Box,\n2,Bag,\n"}
    edge = {"label": "FEEDS", "from": {"Bin": "id"}, "to": {"Bin|Box": "next"}}
    assert "Bin/1 FEEDS Box/2" in loaded(files, vertices=[{"label": {"value": "type"}, "key": "id"}], edges=[edge])


def test_an_id_is_no_property_and_epochs_may_count_seconds():
    edge = {"label": "TO", "id": "'e' || n", "from": {"Bin": "n"}, "to": {"Bin": "n"}}
    settings = {"columns": {"n": "int", "at": "instant"}, "date_format": "seconds"}
    vertex = {"label": "Bin", "id": "n", "properties": ["at"]}
    found = loaded({"a.csv": "n,at\n7,86400\n"}, **settings, vertices=[vertex], edges=[edge])
    assert found == {"Bin/7": {"at": "1970-01-02T00:00:00.000Z"}, "Bin/7 TO Bin/7": {}}
