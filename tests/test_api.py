"""Python's `load` and `query`."""

import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

from graph_assets import ConfigError, LoadError, load, query, read_pipeline
from tests.support import ROOT, export

TEASHOP = ROOT / "mappings/teashop"
PERSON = [{"label": "Person", "key": "id", "properties": "*"}]
PAID = [
    {"label": "PAID", "from": {"Person": "a"}, "to": {"Person": "b"}, "properties": ["sum"], "merge": {"sum": "sum"}}
]
pytestmark = pytest.mark.usefixtures("workdir")


def people(*ids):
    return pd.DataFrame({"id": ids, "name": [f"n{each}" for each in ids]})


def rows(text, **options):
    return [list(each) for each in query(text, **options).itertuples(index=False)]


@pytest.mark.parametrize("source", [TEASHOP, str(TEASHOP / "pipeline.yaml"), read_pipeline])
def test_a_path_or_a_pipeline(source, tmp_path):
    source = source(TEASHOP) if callable(source) else source
    assert load(source, tmp_path / "g", dry_run=True).total("loaded")
    assert export(tmp_path / "g") == []
    assert load(source, tmp_path / "g").mappings["vertex/Customer/customers"].loaded == 4
    assert load(source, tmp_path / "g").total("read") == 0
    assert rows("SELECT count(*) FROM Customer", target=tmp_path / "g") == [[4]]


def test_dataframes_are_a_log():
    load(people(1, 2), vertices=PERSON)
    load(people(3), vertices=PERSON)
    for amount in (5, 7, 7):  # The same batch twice in a row counts once.
        load(pd.DataFrame({"a": [1], "b": [3], "sum": [amount]}), edges=PAID)
    assert rows("MATCH (p:Person) RETURN p.id ORDER BY p.id") == [[1], [2], [3]]
    assert rows("MATCH (a)-[p:PAID]->(b) RETURN a.name, b.name, p.sum") == [["n1", "n3", 12]]


def test_a_dataframe_that_is_a_snapshot():
    for ids in ((1, 2, 3), (1, 3)):
        report = load(people(*ids), vertices=PERSON, kind="snapshot")
    assert (report.total("removed"), rows("SELECT id FROM Person ORDER BY id")) == (1, [[1], [3]])


def test_a_pipeline_as_a_dictionary():
    payments = pd.DataFrame({"a": [1, 1], "b": [2, 9], "sum": [5, 6]})
    structs = {"people": {"frame": people(1, 2), "vertices": PERSON}, "payments": {"frame": payments, "edges": PAID}}
    report = load({"structs": structs})
    assert (report.total("loaded"), report.total("rejected")) == (3, 1)
    assert structs["people"]["frame"].shape == (2, 2)
    with pytest.raises(LoadError) as stopped:
        load({"structs": structs}, "other", limits={"errors": 1})
    assert stopped.value.report.total("rejected") == 1


def test_a_dataframe_stands_in_for_a_file():
    customers = pd.DataFrame({"id": [1], "first": "Zoë", "last": "Yew", "joined": "2024-05-06", "referrer": None})
    load(TEASHOP, frames={"customers": customers})
    assert rows("MATCH (c:Customer) RETURN c.name, c.joined") == [["Zoë Yew", date(2024, 5, 6)]]
    routes = pd.DataFrame({"from": ["Arnvik"], "to": ["Corrach"], "miles": [12.5]})
    load(ROOT / "mappings/harbours", frames={"routes": routes})
    assert rows("SELECT miles FROM route") == [[12.5]]


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (people(1), {}, "vertices"),
        (people(1), {"vertices": [{"label": "Person", "key": "idd"}]}, "no column 'idd'"),
        ({"Person": people(1)}, {}, "need a mapping"),
        ([people(1)], {}, "a list is no path"),
        (TEASHOP, {"frames": {"costumers": people(1)}}, "costumers"),
        (TEASHOP, {"frames": {"customers": [1]}}, "not a pandas DataFrame"),
        (TEASHOP, {"mode": "ful"}, "Did you mean"),
        ({"structs": {"people": {"frame": "people", "vertices": PERSON}}}, {}, "needs a DataFrame"),
    ],
)
def test_mistakes_write_nothing(source, options, words):
    with pytest.raises(ConfigError, match=words):
        load(source, **options)
    assert export() == []


def test_answers_are_exact_and_parameters_may_come_from_pandas():
    frame = pd.DataFrame({"id": [1, 2], "big": pd.array([2**60 + 1, None], "Int64")})
    load(frame, vertices=PERSON)
    params = {"ids": frame["id"], "least": frame["id"].min()}
    for text in (
        "MATCH (p:Person) WHERE p.id IN $ids AND p.id >= $least RETURN p.big AS big ORDER BY p.id",
        "SELECT big FROM Person WHERE id IN $ids AND id >= $least ORDER BY id",
    ):
        assert query(text, params=params)["big"].tolist() == [2**60 + 1, pd.NA]
    assert rows("MATCH (p:Person {id: 2}) RETURN p") == [[{"_label": "Person", "id": 2}]]
    assert query("MATCH (p:Person {id: 9}) RETURN p.id AS id").to_dict("list") == {"id": []}
    assert rows("WITH 1 AS x RETURN x", cypher=True) == [[1]]


def test_dagster_is_not_imported():
    script = "import sys, graph_assets as g; g.load(sys.argv[1]); g.query('RETURN 1'); print('dagster' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, TEASHOP], text=True) == "False\n"
