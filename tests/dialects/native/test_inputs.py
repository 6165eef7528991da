"""Native mappings on each kind of input."""

import gzip
import json
import sqlite3
import uuid
from contextlib import closing
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_assets.plan.inputs.text import TextLayout
from graph_assets.sources.files.reshaping import reshaped
from tests.dialects.native.loading import graph, loaded, run
from tests.sources.kafka.topics import Topic

pytestmark = pytest.mark.usefixtures("workdir")
BINS = [{"label": "Bin", "key": "id", "properties": "*"}]
TWO = {"Bin/1": {"id": "1", "n": "a"}, "Bin/2": {"id": "2", "n": "b"}}
ROWS = [{"id": 1, "n": "a"}, {"id": 2, "n": "b"}]


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"a.TSV.gz": gzip.compress(b"id\tn\n1\ta\n2\tb\n")}, {}),
        ({"a.txt": "% about\n  1 \t a \r\n2   b"}, {"header": ["id", "n"], "separator": "whitespace", "comment": "%"}),
        ({"a.json": json.dumps({"more": [{"id": 3}], "data": {"bins": ROWS}}, indent=2)}, {"records": "data.bins"}),
        ({"in/a.jsonl": ROWS[0], "in/b.jsonl": ROWS[1]}, {"path": "in", "kind": "snapshot"}),
        ({"a.csv": "id,n\n1,a\n", "b.csv": "N,id\nb,2\n"}, {"path": "*.csv", "kind": "snapshot"}),
    ],
)
def test_text_files(files, settings):
    assert loaded(files, **settings, vertices=[{**BINS[0], "properties": ["n"]}]) == TWO


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"binz": []}', "Did you mean 'binz'"),
        ('{"bins": {"a": 1}}', "no array"),
        ('{"bins": [{"id": 1}], "more": [1,', "cut short"),
        ('{"bins": [{"id": 1}]}\n{"bins": [{"id": 2}]}', "not one JSON object"),
        ('[{"bins": []}]', "not one JSON object"),
    ],
)
def test_records_that_are_not_there(text, words):
    assert words in " ".join(run({"a.json": text}, exit=[1, 2], records="bins", vertices=BINS)["output"].split())


def in_pieces(text, size, **layout):
    data = text.encode()
    return b"".join(reshaped((data[at : at + size] for at in range(0, len(data), size)), TextLayout(**layout))).decode()


TEXTS = st.text('a"\\[]{}:, é', max_size=4)
VALUES = st.recursive(
    TEXTS | st.integers(0, 9), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=6
)


@given(st.dictionaries(TEXTS, VALUES), st.lists(VALUES), st.dictionaries(TEXTS, VALUES), st.integers(1, 40))
def test_records_are_found_however_the_file_is_cut(before, rows, after, size):
    text = json.dumps({**before, "rows": rows, **after}, ensure_ascii=False)
    assert json.loads(in_pieces(text, size, records="rows")) == rows


@given(st.text("a \t\n"), st.integers(1, 5))
def test_whitespace_is_one_separator_however_the_file_is_cut(text, size):
    assert in_pieces(text, size, aligned=True).split("\n") == [" ".join(line.split()) for line in text.split("\n")]


def test_parquet_keeps_its_types_also_in_nested_data():
    items = [{"sku": "tea", "price": Decimal("1.25")}]
    pq.write_table(pa.Table.from_pylist([{"head": {"id": 1, "day": date(2021, 5, 17)}, "items": items}]), "a.parquet")
    values = {"id": "head.id", "day": "head.day", "sku": "item.sku", "twice": "item.price * 2"}
    found = loaded(
        {}, path="a.parquet", vertices=[{"label": "Bin", "key": "id", "each": "items", "properties": values}]
    )
    assert found == {"Bin/1": {"id": 1, "day": "2021-05-17", "sku": "tea", "twice": "2.50"}}


def test_a_query():
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript("create table bins (id integer, n real); insert into bins values (1, 0.5), (2, 9)")
    found = loaded({}, url="sqlite:///a.db", query="select * from bins where n < 1", vertices=BINS)
    assert found == {"Bin/1": {"id": 1, "n": 0.5}}


def test_a_topic(mock_cluster):
    topic = Topic(mock_cluster, f"bins-{uuid.uuid4().hex[:8]}")
    topic.send(*map(json.dumps, ROWS))
    assert loaded({}, brokers=mock_cluster, topic=topic.name, vertices=BINS) == TWO


def test_another_graph(workdir, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GRAPH_ASSETS_TARGET", str(workdir / "first"))
        loaded({"a.json": ROWS}, columns={"id": "int"}, vertices=BINS)
    run(
        {},
        graph={"url": "first", "vertex": "Bin"},
        vertices=[{"label": "Box", "key": "n", "properties": {"x": "id + 1"}}],
    )
    assert graph() == {"Box/a": {"n": "a", "x": 2}, "Box/b": {"n": "b", "x": 3}}


def test_nested_json_that_is_cut_up_in_several_pieces(monkeypatch):
    monkeypatch.setattr("graph_assets.sources.text.json_nested.PIECE_BYTES", 40)
    rows = [{"bins": [{"id": 3 * n + m, **({"n": n} if m else {})} for m in range(n % 4)]} for n in range(20)]
    mapping = {"label": "Bin", "each": "bins", "id": "item.id", "properties": {"n": "item.n"}}
    wanted = {f"Bin/{each.pop('id')}": each for row in json.loads(json.dumps(rows)) for each in row["bins"]}
    assert loaded({"a.json": rows}, columns={"item.n": "int"}, vertices=[mapping]) == wanted
