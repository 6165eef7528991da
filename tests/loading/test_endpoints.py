"""Missing endpoints, and endpoints found by a property."""

import pytest

from tests.loading.harbour import ARGS, INCREMENTAL, PORT, ROUTE, TOLERANT, project, rejects, struct, values
from tests.support import export, load, write

pytestmark = pytest.mark.usefixtures("workdir")
ROUTES = "from,to,miles,log\nArn,Bel,1,a\nArn,Cor,2,b\nArn,Bel,3,c\n"


def endpoints(**settings):
    return {"structs": {"routes": {"endpoints": settings}}}


@pytest.mark.parametrize(
    ("policy", "ports", "miles", "rejected"),
    [
        ("reject", ["Arn", "Cor"], {"Arn-Cor": 2}, 2),
        ("keep", ["Arn", "Cor"], {"Arn-Bel": 4, "Arn-Cor": 2}, 0),
        ("create", ["Arn", "Bel", "Cor"], {"Arn-Bel": 4, "Arn-Cor": 2}, 0),
        ("wait", ["Arn", "Cor"], {"Arn-Cor": 2}, 0),
    ],
)
def test_policies(policy, ports, miles, rejected):
    project("name\nArn\nCor\n", ROUTES, settings=endpoints(missing=policy))
    assert load(*ARGS)["rejected"] == rejected
    assert (sorted(values("name")), values("miles")) == (ports, miles)


def test_waiting_edges_load_once_and_before_later_ones():
    project("name\nArn\n", ROUTES, settings=endpoints(missing="wait"))
    report = load(*ARGS)
    assert (report["waiting"], report["loaded"]) == (3, 1)
    assert "3 edges are waiting" in report["output"]

    write({"ports.csv": "name\nArn\nBel\n", "routes.csv": ROUTES + "Arn,Bel,5,d\n"})
    report = load(*INCREMENTAL)
    assert (report["released"], report["mappings"][1]["still_waiting"]) == (2, 1)
    assert load(*INCREMENTAL)["released"] == 0
    assert (values("miles"), values("log")) == ({"Arn-Bel": 9}, {"Arn-Bel": ["a", "c", "d"]})


def test_another_pipeline_releases_waiting_edges():
    project("name\n", ROUTES, settings=endpoints(missing="wait"))
    load(*ARGS)
    project("name\nArn\nCor\n", structs=[struct("ports", [PORT])], folder="other")
    assert load("-f", "other/struct.json")["released"] == 1
    assert values("miles") == {"Arn-Cor": 2}


def test_a_full_reload_does_not_double_what_waits():
    project("name\n", ROUTES, settings=endpoints(missing="wait"))
    load(*ARGS)
    assert load(*ARGS, "--incremental-mode", "false")["mappings"][1]["still_waiting"] == 3


def test_a_waiting_edge_that_fails_on_release_is_a_reject_with_its_line():
    project("name\n", "from,to,miles\nA,A,2147483647\nA,A,1\n", settings=endpoints(missing="wait"))
    load(*ARGS)
    write({"ports.csv": "name\nA\n"})
    load(*INCREMENTAL)
    assert [(row["line"], row["cause"], row["text"]) for row in rejects()] == [(3, "overflow", "A,A,1")]


def test_endpoints_by_property_reject_the_ambiguous_and_the_missing():
    ports = "name,code,docks\nArn,a,1\nBel,b,2\nCor,b,3\n"
    project(ports, "from,to,miles\na,03,1\nb,1,2\nz,1,3\n", settings=endpoints(source_by="code", target_by="docks"))
    load(*TOLERANT)
    assert values("miles") == {"Arn-Cor": 1}
    assert [row["cause"] for row in rejects()] == ["ambiguous_endpoint", "missing_endpoint"]


@pytest.mark.parametrize(
    "settings", [{"source_by": "cod"}, {"source_by": "log"}, {"source_by": "code", "missing": "create"}]
)
def test_an_impossible_lookup_is_refused_before_any_write(settings):
    project("name\nArn\n", ROUTES, settings=endpoints(**settings))
    assert settings["source_by"] in load(*ARGS, exit=2)["output"]
    assert export() == []


def test_unfolding_past_the_limit_rejects_that_row_alone():
    structs = [struct("ports", [PORT | {"unfold": True}]), struct("routes", edges=[ROUTE])]
    wide = "|".join(map(str, range(100_001)))
    heavy = "|".join(map(str, range(2000))) + "," + "x" * 100_000
    project(f"name,code\n{wide},w\nArn|Bel,c\n{heavy}\n", structs=structs)
    load(*TOLERANT)
    assert values("code") == {"Arn": "c", "Bel": "c"}
    assert ["past the limit" in row["reason"] for row in rejects()] == [True, True]


def test_waiting_edges_outlast_a_file_that_is_overwritten_with_new_ones():
    project("name\n", "from,to,miles\nArn,Bel,1\n", settings=endpoints(missing="wait"))
    load(*ARGS)
    write({"routes.csv": "from,to,miles\nBel,Arn,2\n"})
    assert "kind: log" in load(*INCREMENTAL, exit=1)["output"]
    load(*ARGS)
    write({"ports.csv": "name\nArn\nBel\n"})
    load(*INCREMENTAL)
    assert values("miles") == {"Arn-Bel": 1, "Bel-Arn": 2}


def test_a_null_foreign_key_names_the_setting_that_skips_its_row(workdir):
    structs = [struct("ports", [PORT]), struct("routes", edges=[ROUTE], format="JSON")]
    routes = '{"from": "Arn", "to": "Arn", "miles": 1}\n{"from": "Arn", "to": null}\n'
    project("name\nArn\n", routes, structs=structs)
    assert "If a row may lack its target, skip it with `rows`" in " ".join(load(*ARGS, exit=1)["output"].split())
    settings = {"structs": {"routes": {"rows": [{"label": "route", "column": "to"}]}}}
    project("name\nArn\n", routes, structs=structs, settings=settings)
    assert load(*ARGS, "--target", "other")["skipped"] == 1
