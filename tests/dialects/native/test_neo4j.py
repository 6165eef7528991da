"""Native mappings into a real Neo4j."""

import neo4j.time
import pytest

from graph_assets.targets import target_at
from tests.cases.runner import cases, run_case
from tests.dialects.native.loading import loaded
from tests.support import cli

pytestmark = [pytest.mark.servers, pytest.mark.usefixtures("workdir")]


@pytest.mark.parametrize("name", [name for name in cases("native") if "infer" not in name])
def test_case(name, server):
    run_case(cases("native")[name], server("neo4j").url)


def test_dates_vectors_and_extra_labels(server, monkeypatch):
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", url := server("neo4j").url)
    assert cli("drop", "--yes").exit_code == 0
    rows = [{"id": "east", "day": "2021-05-17", "way": [1, 0]}, {"id": "north", "way": [0, 1]}]
    mapping = {"label": "Wind", "extra_labels": "Weather", "key": "id", "properties": ["day", "way"], "indexes": "way"}
    loaded({"a.json": rows}, columns={"day": "date", "way": "vector(2)"}, vertices=[mapping])
    with target_at(url).session() as session:
        session.run("CALL db.awaitIndexes()").consume()
        [[index]] = session.run("SHOW VECTOR INDEXES YIELD name").values()
        nearest = "CALL db.index.vector.queryNodes($index, 1, [0.9, 0.1]) YIELD node RETURN node.day, node:Weather"
        assert session.run(nearest, index=index).values() == [[neo4j.time.Date(2021, 5, 17), True]]
