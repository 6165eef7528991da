"""Change events, a schema registry and the message's own columns, on librdkafka's mock brokers."""

import io
import json
import threading
import uuid
from datetime import date
from decimal import Decimal
from random import Random

import fastavro
import pytest

from graph_assets.loading.changes import reduction, replicator
from graph_assets.loading.changes.replica import ReplicaTable
from tests.dialects.native.loading import graph, reasons, run
from tests.servers.standins.registry import registry
from tests.sources.kafka.topics import Topic
from tests.support import cli

pytestmark = pytest.mark.usefixtures("workdir")
UNCHANGED = "__debezium_unavailable_value"
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 2}
KEY = {"type": "record", "name": "Key", "fields": [{"name": "id", "type": "int"}]}
OLD = {"type": "record", "name": "Bin", "fields": [*KEY["fields"], {"name": "price", "type": ["null", PRICE]}]}
NEW = OLD | {"fields": [*OLD["fields"], {"name": "since", "type": {"type": "int", "logicalType": "date"}}]}
ENVELOPE = {
    "type": "record",
    "name": "Envelope",
    "fields": [{"name": "after", "type": ["null", "Bin"]}, {"name": "op", "type": "string"}],
}
SCHEMAS = {f"/schemas/ids/{id}": {"schema": json.dumps(each)} for id, each in enumerate((KEY, OLD, NEW, ENVELOPE))}
SCHEMAS["/schemas/ids/3"]["references"] = [{"name": "Bin", "subject": "bin", "version": 1}]
SCHEMAS["/subjects/bin/versions/1"] = SCHEMAS["/schemas/ids/1"]
SCHEMAS["/schemas/ids/4"] = {
    "schemaType": "JSON",
    "schema": json.dumps({"type": "object", "properties": {"id": {"type": "integer"}, "n": {"type": "number"}}}),
}


@pytest.fixture
def topic(mock_cluster):
    return Topic(mock_cluster, f"bins-{uuid.uuid4().hex[:8]}")


def follow(topic, exit=0, **struct):
    vertices = [{"label": "Bin", "key": "id", "properties": "*"}]
    return run({}, exit, brokers=topic.servers, topic=topic.name, **({"vertices": vertices} | struct))


def framed(id, value):
    named = {}
    fastavro.parse_schema(OLD, named if id == 3 else None)
    fastavro.schemaless_writer(data := io.BytesIO(), fastavro.parse_schema((KEY, OLD, NEW, ENVELOPE)[id], named), value)
    return id.to_bytes(5) + data.getvalue()


class Database:
    """A table, and the events that Debezium sends of it."""

    def __init__(self, topic):
        self.topic, self.rows, self.lsn = topic, {}, 0

    def send(self, op, id, row=None):
        event = {"op": op, "before": {"id": id} if op == "d" else None, "after": row, "source": {"lsn": self.lsn}}
        key = None if op == "t" else json.dumps({"id": id})
        self.topic.send(json.dumps(event), *[None] * (op == "d"), key=key, partition=id % 4)

    def change(self, random):
        self.lsn += 1
        id, other, roll = random.randrange(12), random.randrange(12), random.random()
        if id not in self.rows:
            self.rows[id] = {"id": id, "boss": other, "pay": self.lsn, "cv": f"cv {self.lsn}"}
            self.send("c", id, self.rows[id])
        elif roll < 0.04:
            self.rows.clear()
            self.send("t", other)
        elif roll < 0.2:
            del self.rows[id]
            self.send("d", id)
        elif roll < 0.6 and other not in self.rows:
            self.rows[other] = self.rows.pop(id) | {"id": other}
            self.send("d", id)
            self.send("c", other, self.rows[other] | {"cv": UNCHANGED})
        else:
            self.rows[id] |= {"boss": other, "pay": self.lsn}
            self.send("u", id, self.rows[id] | ({"cv": UNCHANGED} if random.random() < 0.5 else {}))

    def graph(self):
        rows = self.rows.values()
        expected = {f"Person/{row['id']}": {"id": row["id"], "cv": row["cv"]} for row in rows}
        expected |= {f"Person/{row['id']} BOSS Person/{row['boss']}": {} for row in rows if row["boss"] in self.rows}
        return expected | ({"Pay/all": {"name": "all", "pay": sum(row["pay"] for row in rows)}} if rows else {})


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(each, marks=pytest.mark.slow) for each in range(2, 30))])
def test_the_graph_equals_the_table_after_random_changes(seed, topic, monkeypatch):
    if seed % 2:  # Each few events are then a commit of their own.
        monkeypatch.setattr(reduction, "_MOST_ROWS", 2)
        monkeypatch.setattr(replicator, "_MESSAGES", 3)
    pay = {"label": "Pay", "key": "name", "properties": {"name": {"constant": "all"}, "pay": "pay"}}
    struct = {
        "brokers": topic.servers,
        "topic": topic.name,
        "changes": "debezium",
        "columns": dict.fromkeys(("id", "boss", "pay"), "int"),
        "vertices": [{"label": "Person", "key": "id", "properties": ["cv"]}, pay | {"merge": {"pay": "sum"}}],
        "edges": [{"label": "BOSS", "from": {"Person": "id"}, "to": {"Person": "boss"}}],
        "endpoints": "wait",
    }
    random, database = Random(seed), Database(topic)
    run({}, **struct)
    for _ in range(4):
        for _ in range(25):
            database.change(random)
        result = cli("load", "-f", "pipeline.yaml", "--allow-removals", "true")
        assert result.exit_code == 0, result.output
        assert graph() == database.graph()


def test_the_replica_is_read_on_the_thread_that_writes_the_graph(topic, monkeypatch):
    threads, entries = set(), ReplicaTable.entries

    def watched(*arguments):
        threads.add(threading.current_thread())
        yield from entries(*arguments)

    monkeypatch.setattr(ReplicaTable, "entries", watched)
    topic.send('{"id": 1}', key="one")
    follow(topic, changes="upsert")
    assert threads == {threading.current_thread()}


def test_a_column_that_only_an_outdated_message_has_is_known(topic):
    topic.send('{"id": 1, "nick": "x"}', '{"id": 1}', key="one")
    follow(topic, changes="upsert", vertices=[{"label": "Bin", "key": "id", "properties": ["nick"]}])
    assert graph() == {"Bin/1": {"id": "1"}}


def test_a_compacted_topic_with_plain_keys(topic):
    topic.send('{"id": 1, "n": "a"}', '{"id": 1}', key="one")
    topic.send('{"id": 2}', None, key="two", partition=1)
    topic.send('{"id": 3, "n": "c"}', "{", key="three", partition=2)
    [reason] = reasons(follow(topic, changes="upsert"))
    assert reason.startswith(f"{topic.name}/2, offset 1: it is not valid JSON")
    assert graph() == {"Bin/1": {"id": "1"}, "Bin/3": {"id": "3", "n": "c"}}
    topic.send(None, key="three", partition=2)
    follow(topic, changes="upsert")
    assert (list(graph()), cli("rejects", "--json").output) == (["Bin/1"], "")


def test_maxwells_message_key_names_the_columns(topic):
    topic.send(json.dumps({"type": "insert", "data": {"id": 1}}), key='{"table": "bins", "pk.id": 1}')
    topic.send(json.dumps({"type": "update", "data": {"id": 2}, "old": {"id": 1}}), key='{"table": "bins", "pk.id": 2}')
    follow(topic, changes="maxwell")
    assert list(graph()) == ["Bin/2"]


def test_avro_as_its_schemas_evolve(topic):
    topic.send(framed(1, {"id": 1, "price": Decimal("12.34")}), key=framed(0, {"id": 1}))
    topic.send(framed(1, {"id": 3, "price": None}), None, key=framed(0, {"id": 3}))
    with registry(SCHEMAS) as url:
        follow(topic, changes="upsert", registry=url)
        topic.send(framed(2, {"id": 2, "price": None, "since": date(2024, 3, 1)}), key=framed(0, {"id": 2}))
        topic.send((9).to_bytes(5), framed(2, {"id": 1, "price": None, "since": 1})[:-2], partition=1)
        unknown, cut = reasons(follow(topic, changes="upsert", registry=url))
    assert "the registry has no schema 9" in unknown and "does not fit the schema 2" in cut
    assert graph() == {"Bin/1": {"id": 1, "price": "12.34"}, "Bin/2": {"id": 2, "since": "2024-03-01"}}


def test_an_envelope_that_refers_to_another_schema_and_a_json_schema(topic):
    topic.send(framed(3, {"op": "c", "after": {"id": 1, "price": Decimal(2)}}), key=framed(0, {"id": 1}))
    topic.send((4).to_bytes(5) + b'{"id": 2, "n": 0.5}', key=framed(0, {"id": 2}))
    with registry(SCHEMAS) as url:
        follow(topic, changes="debezium", registry=url)
    assert graph() == {"Bin/1": {"id": 1, "price": "2.00"}, "Bin/2": {"id": 2, "n": 0.5}}


@pytest.mark.parametrize("changes", [{}, {"changes": "upsert"}])
def test_a_registry_that_is_down_stops_the_run_and_rejects_nothing(topic, changes):
    topic.send(framed(1, {"id": 1, "price": Decimal("12.34")}), key="1")
    with registry(SCHEMAS) as stopped:
        pass
    report = follow(topic, exit=1, registry=stopped.replace("//", "//user:hush@"), **changes)
    assert "cannot be reached" in report["output"] and "hush" not in report["output"] and not report["rejected"]
    with registry(SCHEMAS) as url:
        follow(topic, registry=url, **changes)
    assert graph()["Bin/1"]["price"] == "12.34"


@pytest.mark.parametrize("changes", [{}, {"changes": "upsert"}])
def test_a_mapping_can_use_the_messages_own_columns(topic, changes):
    topic.send('{"n": 1}', '{"n": 2}', key="k", partition=3, timestamp=1709251200000)
    properties = {"*": "*", "id": "_key", "at": "_timestamp", "place": "_partition * 100 + _offset"}
    follow(topic, vertices=[{"label": "Bin", "key": "id", "properties": properties}], **changes)
    assert graph() == {"Bin/k": {"id": "k", "n": "2", "at": "2024-03-01T00:00:00.000Z", "place": 301}}


def envelope(op, table, lsn=0, schema=None, **images):
    payload = {"op": op, "after": None, **images, "source": {"table": table, "lsn": lsn}}
    return json.dumps({"schema": schema, "payload": payload})


def test_a_registry_that_is_set_late_reads_the_rejected_events_again(topic):
    topic.send(framed(1, {"id": 1, "price": None}), key="1")
    assert "set `registry`" in reasons(follow(topic, exit=1, changes="upsert"))[0]
    with registry(SCHEMAS) as url:
        follow(topic, changes="upsert", registry=url)
    assert list(graph()) == ["Bin/1"]


@pytest.mark.parametrize("url", ["user:hush@127.0.0.1:1", "http://127.0.0.1:1/hush@127.0.0.1:1"])
def test_a_mistyped_registry_is_not_shown(topic, url):
    output = follow(topic, exit=1, changes="upsert", registry=url)["output"]
    assert "is no http" in output and "hush" not in output


def test_neither_another_tables_tombstone_nor_junk_touches_a_row(topic):
    topic.send(
        envelope("c", "bins", after={"id": 7, "n": "a"}), envelope("d", "lids", before={"id": 7}), key='{"id":7}'
    )
    follow(topic, changes="debezium", table="bins")
    topic.send(None, '{"op": "u"}', key='{"id":7}')
    assert follow(topic, exit=[0, 1], changes="debezium", table="bins")["rejected"] == 1
    assert graph() == {"Bin/7": {"id": "7", "n": "a"}}


def test_an_earlier_event_of_a_later_partition_does_not_bring_an_old_type_back(topic):
    for id, lsn, type, n in ((0, 9, "int64", 2**40), (1, 1, "int32", 4)):
        fields = [{"field": "id", "type": "int32"}, {"field": "n", "type": type}]
        schema = {"fields": [{"field": "after", "type": "struct", "fields": fields}]}
        topic.send(envelope("c", "bins", lsn, schema, after={"id": id, "n": n}), key=f'{{"id":{id}}}', partition=id)
    follow(topic, changes="debezium")
    assert [each["n"] for each in graph().values()] == [2**40, 4]
