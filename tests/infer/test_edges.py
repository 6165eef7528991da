from pathlib import Path

import pytest

from tests.infer.running import inferred

pytestmark = pytest.mark.usefixtures("workdir")
PEOPLE = "id,name,age,company_id,manager_id\n1,Ann,2,1,\n2,Bo,1,,1\n"
COMPANIES = "id,name\n1,Keel\n2,Mast\n"


def test_references_become_edges_but_small_numbers_do_not():
    result = inferred({"people.csv": PEOPLE, "companies.csv": COMPANIES})
    assert result.links() == [("people_company", "people/1", "companies/1"), ("people_manager", "people/2", "people/1")]
    assert "skipped for an empty key" not in result.report["output"]


def test_text_that_matches_a_key_needs_no_telling_name():
    ships = '{"name": "Ada", "home": "Arn"}\n{"name": "Bea", "home": "Bel"}\n{"name": "Cy", "home": null}'
    result = inferred({"port.csv": "code\nArn\nBel\n", "ship.jsonl": ships})
    assert result.links() == [("ship_home", "ship/Ada", "port/Arn"), ("ship_home", "ship/Bea", "port/Bel")]


def test_a_join_file_with_a_repeated_header_name():
    files = {
        "person_0_0.csv": "id|age\n1|5\n2|6\n",
        "person_knows_person_0_0.csv": "Person.id|Person.id|year\n1|2|1999\n",
    }
    assert inferred(files).edges == [("knows", "person/1", "person/2", {"year": 1999})]


def test_the_name_of_a_join_file_settles_its_ends():
    files = {"person.csv": "id\n1\n2\n", "post.csv": "id\n1\n2\n", "person_likes_post.csv": "to,from\n1,2\n"}
    assert inferred(files).links() == [("likes", "person/2", "post/1")]


def test_parallel_edges_are_all_kept():
    result = inferred({"port.csv": "name\nArn\nBel\n", "trip.csv": "from,to,crew,day\nArn,Bel,3,1\nArn,Bel,3,2\n"})
    assert [edge[3] for edge in result.edges] == [{"crew": 3, "day": 1}, {"crew": 3, "day": 2}]


def test_an_edge_list_alone_makes_its_vertices():
    result = inferred({"links.csv": "source,target,weight\n1,2,0.5\n2,x,1\n2,x,1\n"})
    assert result.links() == [("links", "node/1", "node/2"), ("links", "node/2", "node/x")]
    assert "1 of its rows repeat an earlier links edge" in result.said


def test_edge_lists_share_their_vertices():
    result = inferred({"calls.csv": "from,to\n1,2\n", "mails.csv": "from,to\n2,x\ny,x\n"})
    assert list(result.vertices) == ["node/1", "node/2", "node/x", "node/y"]


def test_missing_endpoints_are_foretold():
    files = {"port.csv": "id\n1\n2\n", "ship.csv": "name,port_id\nAda,1\nBea,2\nCy,9\n"}
    assert "rejected: they give no ship_port edge, for their port_id names no port" in inferred(files, rejected=1).said


def test_a_joint_key_where_no_column_is_unique():
    assert len(inferred({"tide.csv": "quay,hour,height\na,1,5\na,2,5\nb,1,5\n"}).vertices) == 3


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]).strip() + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n1  3\n 2 3 \n",
        "1::2\n1::3\n2::3\n",
        "# Directed graph, saved by hand\n# Nodes: 3 Edges: 3\n# FromNodeId\tToNodeId\n1\t2\n1\t3\n2\t3\n",
        "% sym unweighted\n% 3 3 3\n1 2 1 1082040961\n1 3 1 1082040962\n2 3 1 1082040963\n",
        "1082040961 1 2\n1082040962 1 3\n1082040963 2 3\n",
        "time,source,target\n5,1,2\n6,1,3\n7,2,3\n",
        "sent,src_id,dst_id\n2021-03-04,1,2\n2021-03-05,1,3\n2021-03-06,2,3\n",
        "id,node1,node2\n7,1,2\n8,1,3\n9,2,3\n",
        "source target\n1 2\n1 3\n2 3\n",
    ],
)
def test_edge_lists(text):
    result = inferred({"links.txt": text})
    assert result.links() == [("links", f"node/{a}", f"node/{b}") for a, b in ("12", "13", "23")]
    assert "warning" not in result.report["output"]


def test_triples_without_a_header():
    result = inferred({"train.tsv": "ann\tknows\tbo\nbo\tlikes\tcy\n"})
    assert result.links() == [("knows", "node/ann", "node/bo"), ("likes", "node/bo", "node/cy")]


@pytest.mark.parametrize(
    "text",
    [
        "userId,itemId,rating,timestamp\n1,1,4.5,964982703\n1,2,3,964982704\n2,1,5,964982705\n",
        "user,item,stars\n1,1,4\n1,2,3\n2,1,5\n",
        "1::1::4::964982703\n1::2::3::964982704\n2::1::5::964982705\n",
    ],
)
def test_ratings_join_two_kinds_of_thing(text):
    assert inferred({"u.dat": text}).links() == [("u", f"user/{a}", f"item/{b}") for a, b in ("11", "12", "21")]


@pytest.mark.parametrize("header", ["id,valid_from,valid_to", "id,start,end", "id,price_from,price_to"])
def test_a_range_is_no_edge(header):
    assert inferred({"offer.csv": table(header, [(1, 2, 3), (2, 3, 4)])}).edges == []


def test_tables_whose_ids_only_share_a_range_are_not_joined():
    ports = [(n, f"port {n}") for n in range(1, 300) if n % 3]
    lines = [(n, f"line {n}") for n in range(1, 200) if n % 7]
    routes = [(f"r{n % 2}", lines[n % 150][0], ports[n % 90][0], ports[(n * 7 + 3) % 170][0]) for n in range(400)]
    result = inferred({"ports.dat": table("", ports), "lines.dat": table("", lines), "routes.dat": table("", routes)})
    assert {(label, a.split("/")[0], b.split("/")[0]) for label, a, b in result.links()} == {
        ("routes", "ports", "ports")
    }
    assert "column_2 names a row of lines too" in result.said


def test_where_the_data_cannot_decide_the_edge_is_left_out():
    result = inferred({"airport.csv": "id,name\n1,Arn\n2,Bel\n", "plane.csv": "code,airline_id\nA,1\nB,2\nC,2\n"})
    assert result.edges == []
    assert "'airline_id' is not linked" in result.said
    assert "# Check: 'airline_id' is not linked" in Path("out/pipeline.yaml").read_text()


def test_a_name_that_only_resembles_its_table():
    files = {"shippers.csv": "shipperID\n1\n2\n", "regions.csv": "regionID\n1\n2\n"}
    result = inferred({**files, "orders.csv": "orderID,shipVia,region_count\n7,2,1\n8,1,2\n"})
    assert result.links() == [
        ("orders_shipVia", "orders/7", "shippers/2"),
        ("orders_shipVia", "orders/8", "shippers/1"),
    ]


def test_keys_that_pandas_wrote_as_floats():
    result = inferred({"port.csv": "id\n1\n2\n", "ship.csv": "id,port_id,tons\n1,2.0,5.0\n2,,6.0\n"})
    assert result.links() == [("ship_port", "ship/1", "port/2")]
    assert [type(each) for each in result.vertices["ship/1"].values()] == [int, int, float]


def test_a_reference_to_a_second_id():
    books = "book_id,shop_book_id\n1,2\n2,1\n"
    result = inferred({"books.csv": books, "copy.csv": "id,shop_book_id\n7,2\n8,2\n"})
    assert result.links() == [("copy_shop_book", f"copy/{n}", "books/1") for n in (7, 8)]


def test_a_node_id_beats_a_name():
    assert list(inferred({"entities.csv": "name,node_id\nKeel,10\nMast,11\n"}).vertices) == [
        "entities/10",
        "entities/11",
    ]


def test_a_second_id_that_mostly_equals_the_key_is_no_reference():
    assert inferred({"people.csv": "id,siteID\nann,ann\nbo,bo\ncy,cy\ndi,\n"}).edges == []


def test_a_year_is_no_vertex():
    result = inferred({"seasons.csv": "yearID,teamID,wins\n1999,a,1\n1999,b,1\n2000,a,1\n"})
    assert list(result.vertices) == ["seasons/1999/a", "seasons/1999/b", "seasons/2000/a"]
