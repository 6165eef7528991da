"""From the importer's YAML to a Plan."""

from datetime import UTC, datetime

import pytest
from sqlalchemy import make_url

from graph_assets.targets import target_at
from tests.dialects.ultipa.importing import entry, mistakes, plan

pytestmark = pytest.mark.usefixtures("workdir")

CATS = [entry("cat", file="cats.csv")]
QUERY = [entry("cat", sql="select 1")]


def test_the_server_section_is_the_address(workdir):
    server = {"host": "a:1, b:2", "username": "me", "password": "p@ss/word", "graphset": "zoo", "crt": "ca.pem"}
    made = plan({"server": server, "nodeConfig": CATS, "settings": {"batchSize": 500, "maxPacketSize": 40}})
    target = target_at(made.address)
    assert target.name == "ultipa://a:1,b:2/zoo"
    assert target.server.options == {
        "username": "me",
        "password": "p@ss/word",
        "ca_file": str(workdir / "ca.pem"),
        "create": "false",
        "batch": "500",
        "packet_bytes": str(40 * 2**20),
    }
    assert "p@ss" not in repr(made)


def test_struct_ids_are_file_names_made_distinct():
    entries = [entry("cat", file=name) for name in ("a/pets.csv", "b/pets.json", "pets_2.csv")]
    structs = plan({"nodeConfig": entries}).structs
    assert [(each.id, each.input.kind) for each in structs] == [("pets", "csv"), ("pets_3", "json"), ("pets_2", "csv")]


def test_anchors_merge_and_null_is_absent():
    text = """
nodeConfig:
  - &first {schema: cat, file: cats.csv, skip: 2, limit: null}
  - {<<: *first, schema: dog, limit: 5}
edgeConfig: ~
"""
    structs = plan(text.replace("\n", "", 1)).structs
    assert [(s.mappings[0].label, s.input.skip, s.input.limit) for s in structs] == [("cat", 2, None), ("dog", 2, 5)]


def test_unknown_and_idle_keys_warn():
    config = {"nodeConfig": [entry("cat", "a", dir="dump")], "settings": {"batchsize": 5}}
    warnings = "\n".join(plan(config, {"dump/notes.txt": ""}).warnings)
    for words in ("Did you mean 'batchSize'", "properties: this has no effect beside dir", "ends in .node.csv"):
        assert words in warnings


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"mode": "csv", "nodes": [{"file": "a.csv"}]}, "version 6"),
        ({"mode": "sql", "sql": {"nodes": [{"query": "select 1"}]}}, "version 6"),
        ({"mode": "rdf", "nodeConfig": CATS}, "'rdf' sources cannot be read"),
        ({"mode": "cvs", "nodeConfig": CATS}, "Did you mean 'csv'"),
        ({"mode": "csv"}, "nothing to load"),
        ({"mode": "mysql", "nodeConfig": CATS}, "nodeConfig[0].sql: this key is required in the mode mysql"),
        ({"mode": "mysql", "nodeConfig": QUERY}, "sqlDatabase: a host or a dsn is required"),
        ({"sqlDatabase": {"host": "db"}, "nodeConfig": QUERY}, "sqlDatabase.driver"),
        ({"mode": "kafka", "nodeConfig": [entry("cat", topic="t")]}, "kafka.host"),
        ({"nodeConfig": [entry("cat", topic="t", offset="soon")]}, "'soon' is no offset"),
        ({"nodeConfig": [{"file": "cats.csv"}]}, "nodeConfig[0].schema"),
        ({"nodeConfig": [{"dir": "nowhere"}]}, "nowhere"),
        ({"nodeConfig": [entry("~rejects", file="cats.csv")]}, "cannot start with ~"),
        ({"nodeConfig": [entry("cat", file="cats.csv", head=False)]}, "required for a file without a header"),
        ({"nodeConfig": [entry("cat", {"type": "int32"}, file="cats.csv")]}, "properties[0].name"),
        ({"nodeConfig": [entry("cat", {"type": "int32"}, file="cats.csv", head=False)]}, "new_name"),
        ({"nodeConfig": [entry("cat", "a:point3d", file="cats.csv")]}, "'point3d' is no type"),
        ({"nodeConfig": [entry("cat", "a:point[]", file="cats.csv")]}, "'point[]' is no type"),
        ({"nodeConfig": [entry("cat", "a:decimal(66,2)", file="cats.csv")]}, "1 to 65 digits"),
        ({"nodeConfig": [entry("cat", "a:_id", "b:_id", file="cats.csv")]}, "'a' and 'b' share the type _id"),
        ({"nodeConfig": [entry("cat", "_from", file="cats.csv")]}, "which no node has"),
        ({"edgeConfig": [entry("eats", "a:_from", file="eats.json")]}, "no field has the type _to or _to_uuid"),
        ({"nodeConfig": CATS, "settings": {"timezone": "Mars/Olympus"}}, "is no time zone"),
        ({"nodeConfig": CATS, "settings": {"separator": "||"}}, "'||' is no separator"),
    ],
)
def test_mistakes(config, words):
    assert words in mistakes(config)


def test_mistakes_of_all_entries_come_together():
    said = mistakes({"nodeConfig": [{"schema": "cat"}], "edgeConfig": [{"file": "eats.csv"}]})
    assert "nodeConfig[0].file" in said and "edgeConfig[0].schema" in said


@pytest.mark.parametrize(
    ("driver", "dsn", "url", "database"),
    [
        ("mysql", "me:p@s:s@tcp(db:3307)/shop?net_write_timeout=6000", "mysql://db:3307", "shop"),
        (
            "postgreSQL",
            "user=me dbname=shop password='p@s:s' host=db port=5433 sslmode=require",
            "postgresql://db:5433/?sslmode=require",
            "shop",
        ),
        ("postgresql", "postgres://me:p%40s%3As@db/shop?sslmode=disable", "postgresql://db/?sslmode=disable", "shop"),
        ("sqlserver", "server=db,1434;user id=me;password=p@s:s;database=shop", "mssql://db:1434", "shop"),
        ("sqlserver", "sqlserver://me:p%40s%3As@db:1434?database=shop", "mssql://db:1434", "shop"),
        ("oracle", "oracle://me:p%40s%3As@db:1521/shop", "oracle://db:1521/?service_name=shop", None),
        ("snowflake", "me:p@s:s@org-acct/shop/public?warehouse=w", "snowflake://org-acct/?warehouse=w", "shop/public"),
    ],
)
def test_data_source_names(driver, dsn, url, database, monkeypatch):
    monkeypatch.setenv("DSN", dsn)
    for written in (dsn, "${DSN}"):
        made = plan(
            {"mode": "sql", "sqlDatabase": {"driver": driver, "dsn": written, "host": "x"}, "nodeConfig": QUERY}
        )
        source = made.structs[0].input
        assert (source.urls, source.database, source.username, source.password) == ((url,), database, "me", "p@s:s")
        assert "p@s" not in repr(made)


def test_an_odbc_dsn_is_passed_on_whole():
    dsn = "DSN=shop;UID=me;PWD=a&b"
    made = plan({"mode": "sql", "sqlDatabase": {"driver": "odbc", "dsn": dsn}, "nodeConfig": QUERY})
    assert make_url(made.structs[0].input.urls[0]).query == {"odbc_connect": dsn}


@pytest.mark.parametrize("driver", ["mysql", "postgreSQL", "sqlserver"])
def test_a_broken_dsn_is_not_quoted(driver):
    said = mistakes({"mode": "sql", "sqlDatabase": {"driver": driver, "dsn": "hunter2"}, "nodeConfig": QUERY})
    assert f"no {driver} dsn" in said and "hunter2" not in said


@pytest.mark.parametrize(
    ("offset", "start"),
    [("Newest", "newest"), ("12", 12), ("2024-01-02 15:04:05 -0700", datetime(2024, 1, 2, 22, 4, 5, tzinfo=UTC))],
)
def test_kafka_offsets(offset, start):
    made = plan({"kafka": {"host": "k:9092"}, "nodeConfig": [entry("cat", topic="cats", offset=offset)]})
    assert made.structs[0].input.start == start


def test_bigquery(workdir):
    source = plan({"bigQuery": {"projectID": "zoo-1", "cert": "key.json"}, "nodeConfig": QUERY}).structs[0].input
    assert (source.urls, source.options) == (("bigquery://zoo-1",), {"credentials_path": str(workdir / "key.json")})
