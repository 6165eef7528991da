"""What is particular to HugeGraph, on a real server. The contract suite has the rest."""

import shutil
from dataclasses import replace
from pathlib import Path

import httpx
import pyarrow as pa
import pytest

from graph_assets.errors import ConfigError
from graph_assets.plan.schema import TEXT, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables.elements import KEY, identity
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from graph_assets.targets.remote.store import MARKER
from tests.cases.runner import cases
from tests.servers.base import HOST
from tests.servers.hugegraph import PASSWORD, loader
from tests.servers.install import run
from tests.support import cli, export, load, write
from tests.targets.contract.samples import NAME, PORT, ROUTE, between, elements, ports, put, rows, stored

pytestmark = pytest.mark.servers

HARBOURS = Path(__file__).parents[3] / "mappings/harbours"
FILES = ("-f", "struct.json", "-s", "schema.groovy")


@pytest.fixture
def huge(server, workdir):
    running = server("hugegraph")
    assert cli("drop", "--yes", "--target", running.url).exit_code == 0
    shutil.copytree(HARBOURS, workdir, dirs_exist_ok=True)
    return running


@pytest.fixture
def secure(server, workdir):
    shutil.copytree(HARBOURS, workdir, dirs_exist_ok=True)
    running = server("hugegraph", secure=True, zone="Asia/Shanghai")
    assert cli("drop", "--yes", "--target", running.url).exit_code == 0
    return running


@pytest.fixture
def graph(huge):
    with target_at(huge.url).open() as graph:
        yield graph


def rest(huge, path, name="hugegraph"):
    return httpx.get(f"{huge.http}/graphs/{name}/{path}", trust_env=False).json()


def contents(huge, name="hugegraph"):
    """All that the server holds, as it says it, ids included, but for our marker."""
    found = rest(huge, "schema", name) | {
        part: rest(huge, f"graph/{part}?limit=-1", name)[part] for part in ("vertices", "edges")
    }
    for entry in (each for part in found.values() for each in part):
        entry.get("user_data", {}).pop("~create_time", None)
        for holder in (entry, entry.get("properties")):
            for key in ("properties", "nullable_keys", "goods") if isinstance(holder, dict) else ():
                if isinstance(holder.get(key), list):
                    holder[key].sort()
    found["propertykeys"] = [each for each in found["propertykeys"] if not each["name"].startswith(MARKER)]
    return {part: {each["id"]: each for each in entries} for part, entries in found.items()}


def test_the_original_loader_gives_the_same_graph(huge):
    keys = {"t": "Text", "i": "Int", "l": "Long", "d": "Double", "w": "Date", "b": "Boolean", "u": "UUID"}
    listed = ", ".join(f'"{each}"' for each in keys)
    schema = "".join(f'schema.propertyKey("{name}").as{kind}().create();\n' for name, kind in keys.items())
    schema += f"""
        schema.propertyKey("goods").asText().valueSet().create();
        schema.vertexLabel("all").properties({listed}).primaryKeys({listed}).create();
        schema.vertexLabel("one").useCustomizeNumberId().properties("goods").nullableKeys("goods")
              .userdata("a", 1).create();
        schema.edgeLabel("e").link("one", "all").multiTimes().properties("t", "w").sortKeys("t", "w").create();
        schema.indexLabel("byW").onE("e").by("w").range().create();
    """
    source = {"type": "file", "path": "a.csv", "format": "CSV", "list_format": {"elem_delimiter": "|"}}
    vertices = [{"label": "all", "selected": list(keys)}, {"label": "one", "id": "no", "selected": ["no", "goods"]}]
    edges = [{"label": "e", "source": ["no"], "target": list(keys), "ignored": ["goods"]}]
    lines = [
        "t,i,l,d,w,b,u,no,goods",
        "a:b!c>港,-1,9007199254740993,-1.5,1969-12-31 23:00:00,yes,aaaaaaaa000040008000000000000001,-7,tea|salt",
        " x ,64,0,1e3,2021-03-04 05:06:07,0,BBBBBBBB-0000-4000-8000-000000000002,8,",
    ]
    struct = {"version": "2.0", "structs": [{"id": "1", "input": source, "vertices": vertices, "edges": edges}]}
    write({"schema.groovy": schema, "struct.json": struct, "a.csv": "\n".join(lines)})
    flags = (
        *FILES,
        "-h",
        HOST,
        "-p",
        huge.port,
        "-g",
        "hugegraph",
        "--check-vertex",
        "true",
        "--clear-all-data",
        "true",
    )
    run(*loader(), *flags)
    theirs = contents(huge)
    assert (len(theirs["vertices"]), len(theirs["edges"])) == (4, 2)
    assert load(*flags)["rejected"] == 0
    assert contents(huge) == theirs


def test_a_graph_input_copies_another_graph_with_its_ids(huge):
    Path("schema.groovy").write_text(Path("schema.groovy").read_text() + 'schema.vertexLabel("note").create()')
    load(*FILES, "--target", huge.url)
    made = httpx.post(
        f"{huge.http}/graphs/hugegraph/graph/vertices", json={"label": "note", "properties": {}}, trust_env=False
    )
    assert made.is_success
    source = {"type": "graph", "graphspace": "DEFAULT", "graph": "hugegraph"}
    write({"copy.json": {"version": "2.0", "structs": [{"id": "1", "input": source}]}})
    load("-f", "copy.json", "-h", HOST, "-p", huge.port, "-g", "second", "--clear-all-data", "true")
    assert contents(huge, "second") == contents(huge)
    assert rest(huge, "mode", "second") == {"mode": "NONE"}


def test_an_id_of_another_label_is_not_overwritten(huge):
    write(cases("field")["field-same-id-under-two-labels"]["files"])
    report = load(*FILES, "--target", huge.url)
    assert "the id 1 belongs to a 'shelf' vertex" in report["output"]
    assert rest(huge, "graph/vertices/1")["label"] == "shelf"


def test_a_unique_index_rejects_only_true_conflicts(huge):
    schema = """
        schema.propertyKey("name").create(); schema.propertyKey("code").create()
        schema.vertexLabel("port").properties("name", "code").primaryKeys("name").enableLabelIndex(false).create()
        schema.indexLabel("byCode").onV("port").by("code").unique().create()
    """
    struct = {"vertices": [{"label": "port", "input": {"type": "file", "path": "a.csv"}}]}
    write({"schema.groovy": schema, "struct.json": struct, "a.csv": "name,code\nArn,a\nBel,b\n"})
    load(*FILES, "--target", huge.url)
    write({"a.csv": "name,code\nArn,a\nCor,b\nBel,b\nDun,d\n"})
    assert load(*FILES, "--target", huge.url)["rejected"] == 1
    assert [each["key"] for each in export(huge.url)] == [["Arn"], ["Bel"], ["Dun"]]


def test_a_batch_size_above_the_limit_of_the_server(huge):
    with target_at(f"{huge.url}?batch=4000").open() as graph:
        graph.define(Schema((PORT,)))
        names = ports(*map(str, range(5001)))
        assert graph.write([put(PORT, names)]) is None
        assert stored(graph, PORT) == rows(PORT, names)


def test_ids_that_no_path_can_name_are_deleted(graph):
    graph.define(Schema((PORT, ROUTE)))
    routes = elements(ROUTE, between("a/b", "c"), between("d`", "c"), between("d`", "d`"))
    graph.write([put(PORT, ports("a/b", "c", "d`", "e\\f")), put(ROUTE, routes)])
    gone = routes.slice(0, 2).select(identity(ROUTE))
    graph.write([Change(ROUTE, deletes=gone), Change(PORT, deletes=pa.table({KEY: ["e\\f"]}))])
    assert stored(graph, ROUTE) == rows(ROUTE, routes.slice(2))
    assert stored(graph, PORT) == rows(PORT, ports("a/b", "c", "d`"))


def test_bad_rows_are_refused_alone_and_finer_times_are_warned_of(graph, caplog):
    label = replace(PORT, properties=(NAME, Property("seen", Type(Scalar.INSTANT))))
    graph.define(Schema((label,)))
    table = elements(label, {"name": "Arn", "seen": 1_000_999}, {"name": "\x01Bel"}, {"name": "Cor", "seen": -1})
    assert graph.write([put(label, table)])["line"].to_pylist() == [1]
    assert [each["seen"] for each in stored(graph, label)] == [1_000_000, -1_000]
    assert "keeps milliseconds" in caplog.text


def test_a_type_that_the_server_has_otherwise_changes_nothing(graph):
    graph.define(Schema((PORT,)))
    dock = Label(Kind.VERTEX, "dock", (Property("new", TEXT), Property("docks", TEXT)), id_type=TEXT)
    with pytest.raises(ConfigError, match="its data_type is LONG on the server"):
        graph.store.define(Schema(), Schema((dock,)))
    assert "new" not in [each.name for each in graph.store.schema().property_keys]


@pytest.mark.parametrize("store", ["trusted.p12", "trusted.jks", "trusted.pem"])
def test_the_original_command_line_over_https(secure, store):
    login = ("--username", "admin", "--token", PASSWORD, "--trust-store-password", PASSWORD)
    server = ("-h", HOST, "-p", secure.port, "--protocol", "https", "--trust-store-file", secure.folder / store)
    assert load(*FILES, *server, *login)["rejected"] == 0


def test_dates_of_a_server_in_another_zone(secure):
    Path("ships.jsonl").write_text('{"hull": 101, "name": "Gull", "tons": 1, "launched": "1988-07-01"}')  # Summer time.
    load(*FILES, "--target", secure.url, "--clear-all-data", "true")
    load(*FILES)
    assert export(secure.url) == export()


def test_a_certificate_for_another_name_can_be_accepted(secure):
    assert cli("export", "--target", secure.url.replace(HOST, "localhost") + "&verify_host=false").exit_code == 0


def test_a_token_that_the_server_issued(secure):
    target = target_at(secure.url)
    with target.open() as graph:
        login = {"user_name": "admin", "user_password": PASSWORD}
        token = graph.store._client.ask("POST", "auth/login", login)["token"]
    url = secure.url.replace(f"admin:{PASSWORD}@", "")
    assert load(*FILES, "--target", f"{url}&token={token}")["rejected"] == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ((f"admin:{PASSWORD}", "admin:hunter2"), "password or token is wrong"),
        ((f"admin:{PASSWORD}@", ""), "wants a login"),
        (("?trust_store=", "?backend="), "certificate is not accepted"),
        ((HOST, "localhost"), "verify_host=false"),
        ((f"trust_store_password={PASSWORD}", "trust_store_password=hunter2"), "check its password"),
        (("/hugegraph?", "/hugegrahp?"), "Did you mean 'hugegraph'?"),
    ],
)
def test_mistakes_fail_at_once_and_keep_secrets(secure, change, words):
    result = cli("load", *FILES, "--target", secure.url.replace(*change))
    assert result.exit_code in (1, 2)
    assert words in result.output
    assert [each for each in (PASSWORD, "hunter2", "trying again") if each in result.output] == []
