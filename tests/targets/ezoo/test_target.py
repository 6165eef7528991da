"""The eZooDB target against its stand-in."""

import json
import os
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from graph_assets.targets import target_at
from tests.cases.runner import cases, run_case
from tests.servers.base import HOST, free_port
from tests.servers.ezoo import Ezoo
from tests.servers.standins import certificate, sampled
from tests.support import cli, export, load, write

pytestmark = [pytest.mark.servers, pytest.mark.usefixtures("workdir")]

CASES = {name: case for name, case in cases("datax").items() if "ezoodbwriter" in json.dumps(case).lower()}


@pytest.fixture
def ezoo(tmp_path, workdir):
    with Ezoo(tmp_path) as standin:
        yield standin


def declare_cats(ezoo, **settings):
    ezoo.state.declare("node", "cat", {"tag": "string", "age": "int32", "name": "string"}, key=["tag"], **settings)


def load_cats(target, rows, *, label="cat", key="tag", age="int", exit=0):
    types = {key: "string", "age": age, "name": "string"}
    columns = [
        {"name": name, "value": f"#{{{index}}}", "type": of, "columnType": "nodeProperty" if index else "uniqueKey"}
        for index, (name, of) in enumerate(types.items())
    ]
    login = {"uris": "ezoodb://localhost:9090", "username": "unused", "password": "unused"}
    writer = {**login, "labelType": "NODE", "label": label, "writeMode": "MERGE", "column": columns}
    entry = {
        "reader": {"name": "txtfilereader", "parameter": {"path": "cats.csv", "column": ["*"]}},
        "writer": {"name": "EZooDBwriter", "parameter": writer},
    }
    write({"job.json": {"job": {"content": [entry]}}, "cats.csv": rows})
    return load("-f", "job.json", "--target", f"{target}{'&' if '?' in target else '?'}retry_wait=0.01", exit=exit)


def props(ezoo):
    return [node.props for node in ezoo.state.nodes.values()]


@pytest.mark.parametrize("name", sampled(CASES, 6))
def test_case(name, ezoo, tmp_path, monkeypatch):
    """The types are created beforehand, as the case gives them on the embedded store."""
    run_case(CASES[name])
    with target_at(os.environ["GRAPH_ASSETS_TARGET"]).open() as graph:
        ezoo.declare(graph.schema().labels)
    (tmp_path / "again").mkdir()
    monkeypatch.chdir(tmp_path / "again")
    run_case(CASES[name], ezoo.url)


def test_what_the_graph_lacks_is_listed_before_any_write(ezoo):
    declare_cats(ezoo)
    assert (
        "Create it in eZooDB first. Did you mean 'cat'?"
        in load_cats(ezoo.url, "a,1,x\n", label="cats", exit=2)["output"]
    )
    assert "is known by 'tag'" in load_cats(ezoo.url, "a,1,x\n", key="chip", exit=2)["output"]
    assert "no such type" in load_cats(ezoo.url + "2", "a,1,x\n", exit=2)["output"]
    del ezoo.state.types["node"]["cat"].props["name"]
    assert "its type has no property 'name'" in load_cats(ezoo.url, "a,1,x\n", exit=2)["output"]
    assert props(ezoo) == []


def test_only_the_rows_that_the_server_cannot_take_are_rejected(ezoo):
    declare_cats(ezoo)
    ezoo.state.refused = {"Rex"}
    report = load_cats(ezoo.url, "a,1,Miso\nb,2,Rex\nc,2147483648,Old\nd,4,Fig\n")
    assert sorted(row["reason"] for row in report["mappings"][0]["sample"]) == [
        "age: 2147483648 does not fit the server's int32",
        "bad property name (status 2)",
    ]
    assert load_cats(ezoo.url, "a,5,Rex\nd,6,\n")["rejected"] == 1
    assert props(ezoo) == [{"tag": "a", "age": "1", "name": "Miso"}, {"tag": "d", "age": "6", "name": "Fig"}]


def test_a_default_value_draws_a_warning(ezoo):
    declare_cats(ezoo, defaults={"age": "0"})
    assert load_cats(ezoo.url, "a,,\n")["warnings"] == ["eZooDB stores a default where a row has no value: cat.age"]
    assert [each["properties"] for each in export(ezoo.url)] == [{"tag": "a", "age": 0}]


def test_a_dead_host_and_a_status_of_50_are_passed_over(ezoo):
    declare_cats(ezoo)
    ezoo.state.statuses = [50, 50]
    assert load_cats(ezoo.url.replace("@", f"@{HOST}:{free_port()},"), "a,1,x\n")["loaded"] == 1
    assert len(props(ezoo)) == 1 and not ezoo.state.statuses


def test_a_lost_answer_adds_no_second_node(ezoo, proxy):
    declare_cats(ezoo)
    between = proxy(ezoo.port)
    between.drop_answer(b"add_node")
    report = load_cats(between.url(ezoo.url), "a,1,x\nb,2,y\n")
    assert "trying again" in report["output"]
    assert (report["rejected"], len(props(ezoo))) == (0, 2)


def test_keyless_edges_are_not_sent_again_after_a_lost_answer(ezoo, proxy):
    declare_cats(ezoo)
    ezoo.state.declare("edge", "likes", {})
    between = proxy(ezoo.port)
    url = f"{between.url(ezoo.url)}?retry_wait=0.01"
    load_cats(url, "a,1,x\nb,2,y\n")
    ends = [
        {"name": "tag", "value": f"#{{{index}}}", "type": "string", "columnType": role}
        for index, role in enumerate(("srcUniqueKey", "dstUniqueKey"))
    ]
    job = json.loads(Path("job.json").read_text())
    edges = {"labelType": "EDGE", "label": "likes", "srcLabel": "cat", "dstLabel": "cat", "writeMode": "INSERT"}
    job["job"]["content"][0]["writer"]["parameter"] |= edges | {"column": ends}
    write({"edges.json": job, "cats.csv": "a,b\n"})
    between.drop_answer(b"add_edge")
    run = ["-f", "edges.json", "--incremental-mode", "true", "--target"]
    for _ in range(2):
        assert "the first from a to b" in load(*run, url, exit=1)["output"]
    assert [each["type"] for each in export(url)].count("edge") == 1
    ezoo.state.edges.clear()
    load(*run, f"{url}&resend=true")
    assert [each["type"] for each in export(url)].count("edge") == 1


def test_a_wrong_password_and_an_absent_server_are_plain_errors(ezoo):
    said = load_cats(ezoo.url.replace(ezoo.password, "hunter2"), "a,1,x\n", exit=1)["output"]
    assert "wrong user or password" in said and "hunter2" not in said
    ezoo.stop()
    said = load_cats(ezoo.url, "a,1,x\n", exit=1)["output"]
    assert "cannot be reached" in said and "Traceback" not in said


def test_mutual_tls(tmp_path):
    (server_key, server), (client_key, client) = (certificate(tmp_path, name) for name in ("ezoo", "loader"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(server, server_key)
    with Ezoo(tmp_path, tls=context) as secure:
        declare_cats(secure)
        url = f"{secure.url.replace('ezoodb:', 'ezoodb+tls:')}?ca_file={server}&certificate={client}&key={client_key}"
        assert load_cats(f"{url}&server_name=ezoo", "a,1,x\n")["loaded"] == 1
        assert "cannot be reached" in load_cats(f"{url}&server_name=other", "a,1,x\n", exit=1)["output"]


def test_drop_keeps_the_types(ezoo):
    declare_cats(ezoo)
    load_cats(ezoo.url, "a,1,x\n")
    assert cli("drop", "--yes", "--target", ezoo.url).exit_code == 0
    assert props(ezoo) == [] and load_cats(ezoo.url, "b,1,x\n")["loaded"] == 1


def test_connecting_leaves_logging_alone(ezoo):
    script = (
        "import logging, sys; from graph_assets.targets import target_at;"
        "target_at(sys.argv[1]).connect(); sys.exit(len(logging.root.handlers))"
    )
    assert subprocess.run([sys.executable, "-c", script, ezoo.url]).returncode == 0
