"""What other graph tools export."""

import json
from pathlib import Path

import pytest

from tests.infer.running import inferred
from tests.support import cli, export, load

pytestmark = pytest.mark.usefixtures("workdir")


def test_neo4j_admin():
    result = inferred(
        {
            "nodes_header.csv": "code:ID(Place),size:int,tags:string[],skip:IGNORE,:LABEL\n",
            "nodes_part1.csv": "007,4,a;b,x,Port\n1,,,x,Buoy;Light\n",
            "ships.csv": ":ID(Ship),built:date,zip\n1,2021-03-04,12\n",
            "calls.csv": ":START_ID(Ship),:END_ID(Place),:TYPE,days:int\n1,007,CALLS,2\n1,1,PASSES,\n1,007,PASSES,\n",
        }
    )
    assert result.vertices == {
        "Port/007": {"code": "007", "size": 4, "tags": ["a", "b"]},
        "Buoy/1": {"code": "1"},
        "ships/1": {"id": "1", "built": "2021-03-04", "zip": "12"},
    }
    assert "extra_labels: [Light]" in Path("out/pipeline.yaml").read_text()
    assert ("CALLS", "ships/1", "Port/007", {"days": 2}) in result.edges
    assert result.links()[1:] == [("PASSES", "ships/1", "Buoy/1"), ("PASSES", "ships/1", "Port/007")]


def test_neo4j_admin_time_zones():
    header = ":ID,a:datetime{timezone:Europe/Stockholm},b:datetime,c:datetime{timezone:Asia/Tokyo},d:localdatetime"
    rows = ["1" + ",2018-05-10T10:30" * 4, "2,2018-05-10T10:30[Europe/Lisbon]" + ",2018-05-10T10:30+01:00" * 2 + ","]
    first, second = inferred({"at.csv": "\n".join([header, *rows])}).vertices.values()
    assert [first[each][11:] for each in "abcd"] == ["08:30:00.000Z", "10:30:00.000Z", "01:30:00.000Z", "10:30:00.000"]
    assert {second[each] for each in "abc"} == {"2018-05-10T09:30:00.000Z"}


GREMLIN = {
    "nodes.csv": "~id,~label,name:String,docks:Int(single)\n1,port,Arn,4\n2,land,Norland,\n3,sea,Grey,\n",
    "edges.csv": "~id,~from,~to,~label\ne1,2,1,contains\ne2,3,1,contains\ne3,1,1,route\ne4,1,1,route\n",
}


def test_gremlin_with_a_label_that_joins_several():
    result = inferred(GREMLIN)
    assert result.vertices["port/1"] == {"id": "1", "name": "Arn", "docks": 4}
    assert result.links()[:2] == [("contains", "land/2", "port/1"), ("contains", "sea/3", "port/1")]
    assert result.links()[2:] == [("route", "port/1", "port/1")] * 2


def test_a_label_that_turns_up_later_is_loaded(workdir):
    inferred(GREMLIN)
    (workdir / "data/nodes.csv").write_text(GREMLIN["nodes.csv"] + "4,reef,Teeth,\n")
    load("-f", "out/pipeline.yaml")
    assert [each["properties"] for each in export() if each["label"] == "reef"] == [{"id": "4", "name": "Teeth"}]


def test_neptunes_escapes():
    result = inferred({"a.csv": "~id,dc\\:title:String,x\\:int,tags:String[]\n1,Tide,y,a\\;b;c\n"})
    assert result.vertices == {"a/1": {"id": "1", "dc:title": "Tide", "x:int": "y", "tags": ["a;b", "c"]}}


def test_ids_that_cannot_load_are_foretold():
    said = inferred({"a.jsonl": [{"~id": None, "n": 1}, {"~id": "a", "": 1}, {"~id": "a"}]}, rejected=1).said
    assert "1 of its rows will be rejected: they have no ~id" in said
    assert "1 of its rows repeat an earlier a vertex" in said


def test_our_own_neo4j_export_reads_back(workdir, monkeypatch):
    first = inferred({"box.jsonl": '{"name": "a", "tags": ["x;y", "z"], "next": "b"}\n{"name": "b", "next": "a"}'})
    assert cli("export", "--format", "neo4j", "--out", "csv").exit_code == 0
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", str(workdir / "second"))
    second = inferred("csv", "--force")
    assert list(second.vertices.values()) == [{"id": f"box:{each['name']}", **each} for each in first.vertices.values()]
    assert len(second.edges) == len(first.edges) == 2


APOC_CSV = """"_id","_labels","born","name","title","_start","_end","_type","name","roles"
"0",":Film","","","Tide",,,,,
"1",":Person:Star","1964","Ann","",,,,,
,,,,,"1","0","ACTED_IN","lead","[""Neo""]"
"""
APOC_JSON = [
    {"type": "node", "id": "0", "labels": ["Film"], "properties": {"title": "Tide"}},
    {"type": "node", "id": "1", "labels": ["Person", "Star"], "properties": {"born": 1964, "name": "Ann"}},
    {"type": "relationship", "id": "0", "label": "ACTED_IN", "properties": {"name": "lead", "roles": ["Neo"]}}
    | {"start": {"id": "1", "labels": ["Person", "Star"]}, "end": {"id": "0", "labels": ["Film"]}},
]


@pytest.mark.parametrize(
    "files",
    [
        {"all.csv": APOC_CSV},
        {"all.json": "\n".join(map(json.dumps, APOC_JSON))},
        {"all.json": {"nodes": APOC_JSON[:2], "rels": APOC_JSON[2:]}},
    ],
)
def test_apoc(files):
    result = inferred(files)
    without_ids = {name: {k: v for k, v in each.items() if k != "id"} for name, each in result.vertices.items()}
    assert without_ids == {"Film/0": {"title": "Tide"}, "Person/1": {"born": 1964, "name": "Ann"}}
    assert result.links() == [("ACTED_IN", "Person/1", "Film/0")]
    assert result.edges[0][3].items() >= {"name": "lead", "roles": ["Neo"]}.items()


def test_apache_age():
    files = {"cities.csv": "id,name\n1,Arn\n2,Bel\n", "countries.csv": "id,name\n1,Norland\n2,Soland\n"}
    edges = "start_id,start_vertex_type,end_id,end_vertex_type,km\n1,City,2,Country,5\n1,City,2,City,7\n"
    assert sorted(inferred({**files, "near.csv": edges}).edges) == [
        ("near", "City/1", "City/2", {"km": 7}),
        ("near", "City/1", "Country/2", {"km": 5}),
    ]


def test_icij_offshore_leaks():
    result = inferred(
        {
            "nodes-entities.csv": "node_id,name,sourceID\n101,Keel,PP\n102,Mast,PP\n",
            "nodes-officers.csv": "node_id,name,sourceID\n201,Ann,PP\n",
            "nodes-addresses.csv": "node_id,address,sourceID\n301,Quay 1,PP\n",
            "relationships.csv": "node_id_start,node_id_end,rel_type,start_date,end_date,sourceID\n"
            "201,101,officer_of,,,PP\n201,301,address,,,PP\n102,301,address,,,PP\n",
        }
    )
    assert result.links() == [
        ("address", "nodes-entities/102", "nodes-addresses/301"),
        ("address", "nodes-officers/201", "nodes-addresses/301"),
        ("officer_of", "nodes-officers/201", "nodes-entities/101"),
    ]


@pytest.mark.parametrize("member", ["links", "edges"])
def test_node_link_json(member):
    nodes = [{"name": "Arn", "index": 0}, {"name": "Bel", "index": 1}]
    links = [{"source": 0, "target": 1, "key": 0}, {"source": 0, "target": 1, "key": 1}]
    result = inferred({"graph.json": {"multigraph": True, "graph": {}, "nodes": nodes, member: links}})
    assert result.links() == [(member, "nodes/0", "nodes/1")] * 2


def test_links_to_places_in_the_list_of_nodes_are_left_out():
    result = inferred({"g.json": {"nodes": [{"name": "Arn"}, {"name": "Bel"}], "links": [{"source": 0, "target": 1}]}})
    assert (list(result.vertices), result.edges) == (["nodes/Arn", "nodes/Bel"], [])
    assert "places in the list" in result.said
