import json

import pytest

from graph_assets.targets import target_at
from tests.support import ROOT, cli, export, load

pytestmark = pytest.mark.servers
MAPPING = ("-f", ROOT / "mappings/harbours/struct.json", "-s", ROOT / "mappings/harbours/schema.groovy")


@pytest.fixture(params=["neo4j", "falkordb"])
def url(request, server, workdir):
    url = server(request.param).url
    with target_at(url).open() as graph:
        graph.clear()
    load(*MAPPING, "--target", url)
    return url


def in_order(element):
    return element | {"goods": sorted(element["goods"])} if "goods" in element else element  # It is a set.


def test_a_server_answers_as_the_embedded_graph_does_and_refuses_writes(url):
    load(*MAPPING)
    for text in (
        "MATCH (:port {name: $name})-[:route*1..3]->(p) RETURN DISTINCT p.name AS name",
        "MATCH p = (a:port {name: $name})-[r:route]->(b) RETURN a, r, p",
        "MATCH (:ship)-[c]->(p:port) RETURN c, p.name = $name AS home",
    ):
        results = [
            cli("query", "--cypher", text, "--json", "--param", "name=Arnvik", *to) for to in ([], ["--target", url])
        ]
        here, there = (
            [
                json.dumps(json.loads(line, object_hook=in_order), sort_keys=True)
                for line in r.stdout.replace(".000000Z", ".000Z").splitlines()
            ]
            for r in results
        )
        assert here, results[0].output
        assert sorted(here) == sorted(there), results[1].output
    before = export(url)
    for text in ("MATCH (p:port) SET p.docks = 0", "MATCH (p:port) DETACH DELETE p", "RETRUN 1", "RETURN $unset"):
        result = cli("query", "--cypher", text, "--target", url)
        assert (result.exit_code, result.stderr.startswith("error: query: ")) == (2, True), result.output
    assert export(url) == before
