"""Change events in files. tests/cases/changes.yaml has the plain cases of each format."""

import json
from pathlib import Path

import pytest

from graph_assets.loading.changes.replica import ReplicaTable
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.tables.ledger import BLOBS
from graph_assets.targets import target_at
from tests.dialects.native.loading import graph, reasons, run
from tests.support import cli

pytestmark = pytest.mark.usefixtures("workdir")
UNCHANGED = "__debezium_unavailable_value"


def put(id, op="u", lsn=None, **cells):
    return {"op": op, "after": {"id": id, **cells}, "source": {"lsn": lsn}}


def delete(id, lsn=None):
    return {"op": "d", "before": {"id": id}, "source": {"lsn": lsn}}


def follow(*events, name=None, exit=0, **struct):
    """Load one more file of events."""
    Path("in").mkdir(exist_ok=True)
    if events:
        lines = (each if isinstance(each, str) else json.dumps(each) for each in events)
        Path("in", name or f"{len(list(Path('in').iterdir())):03}.jsonl").write_text("\n".join([*lines, ""]))
    usual = {"changes": "debezium", "row_key": "id", "vertices": [{"label": "Bin", "key": "id", "properties": "*"}]}
    return run({}, exit, path="in", **{name: each for name, each in (usual | struct).items() if each is not None})


def column(name):
    return {key.removeprefix("Bin/"): each.get(name) for key, each in graph().items()}


def test_deletes_pass_the_guard_and_a_truncate_does_not():
    follow(*(put(n, "r") for n in range(150)))
    assert follow(*map(delete, range(149)))["removed"] == 149
    assert "allow-removals" in follow({"op": "t", "source": {}}, exit=1)["output"]
    assert "allow-removals" in follow(exit=1)["output"]
    assert len(graph()) == 1
    assert cli("load", "-f", "pipeline.yaml", "--allow-removals", "true").exit_code == 0
    follow(put(7))
    assert list(graph()) == ["Bin/7"]


def test_rows_fold_in_the_order_of_their_last_change():
    vertices = [{"label": "Bin", "key": "shelf", "properties": ["id"], "merge": {"id": "append"}}]
    follow(put(1, shelf="a"), put(2, shelf="a"), put(3, shelf="a"), put(1, shelf="a"), vertices=vertices)
    assert column("id") == {"a": ["2", "3", "1"]}
    follow(put(2, shelf="a"), vertices=vertices)
    assert column("id") == {"a": ["3", "1", "2"]}


@pytest.mark.parametrize("runs", [1, 5])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 1, 2, 0), (0, 3, 1, 2)])
def test_an_unchanged_value_follows_its_row_through_two_changes_of_key(order, runs):
    halves = [delete(1, 10), put(2, "c", 10, cv=UNCHANGED), delete(2, 20), put(3, "c", 20, cv=UNCHANGED)]
    events = [put(1, cv="long"), *(halves[at] for at in order)]
    for some in [events] if runs == 1 else [[each] for each in events]:
        follow(*some, exit=[0, 1])
    assert column("cv") == {"3": "long"}
    assert cli("rejects", "--json").output == ""


def test_an_unchanged_value_that_was_never_seen_rejects_its_row():
    report = follow(put(1, cv="one"), put(2, cv=UNCHANGED))
    assert reasons(report) == ["the event leaves cv as it was, but no earlier event has given a value"]
    follow(put(2, cv="two"))
    assert column("cv") == {"1": "one", "2": "two"}


def test_a_bad_message_is_rejected_and_its_row_keeps_its_last_version():
    notices = [{"ts_ms": 5}, {"status": "BEGIN", "id": "7", "event_count": None}]
    report = follow(put(1, n="a"), '{"op": "u", "after": {"id": 1', {"op": "x", "after": {}}, *notices)
    assert (report["rejected"], report["skipped"], column("n")) == (2, 2, {"1": "a"})
    assert [each.partition(": ")[0] for each in reasons(report)] == ["in/000.jsonl, line 2", "in/000.jsonl, line 3"]


def test_an_edited_mapping_applies_to_the_table_though_its_events_are_gone():
    follow(put(1, n="4"), put(2, n="5"))
    Path("in/000.jsonl").unlink()
    follow(put(2, n="6"), name="001.jsonl", columns={"n": "int"})
    assert column("n") == {"1": 4, "2": 6}
    assert "not all events of rows can be read again" in follow(row_key="n", exit=1)["output"]


def test_events_that_arrive_out_of_order_are_all_read_again():
    follow(put(1, n="late"), name="b.jsonl")
    report = follow(put(1, n="early"), put(2, n="early"), name="a.jsonl")
    assert "a.jsonl has new events, which come before some that were read" in report["output"]
    assert column("n") == {"1": "late", "2": "early"}


def test_a_column_that_changes_its_type_is_followed():
    def typed(id, type, n):
        fields = [{"field": "id", "type": "int32"}, {"field": "n", "type": type}]
        schema = {"fields": [{"field": "after", "type": "struct", "fields": fields}]}
        return {"schema": schema, "payload": put(id, n=n)}

    follow(typed(1, "int32", 4))
    assert follow(typed(2, "int64", 2**40))["rejected"] == 0
    assert column("n") == {"1": 4, "2": 2**40}


@pytest.mark.parametrize(
    ("type", "value", "asked", "settings", "wanted"),
    [
        ("date", 19783, None, {}, "2024-03-01"),
        ("instant", 1709251200000001, "time_unit", {"time_unit": "microseconds"}, "2024-03-01T00:00:00.000001Z"),
        ("decimal(8,2)", "BNI=", None, {}, "12.34"),
        ("decimal(9,2)", "1234", "decimals", {"decimals": "string"}, "1234.00"),
        ("decimal(9,2)", "1234", "decimals", {"decimals": "precise"}, "-26588.24"),
        ("decimal", {"scale": 1, "value": "BNI="}, None, {}, "123.4"),
    ],
)
def test_without_a_schema_two_readings_are_asked_about(type, value, asked, settings, wanted):
    report = follow(put(1, n=value), columns={"n": type}, exit=int(bool(asked)))
    if asked:
        assert f"Set `{asked}`" in report["output"]
        follow(columns={"n": type}, **settings)
    assert column("n") == {"1": wanted}


def test_long_numbers_keep_their_digits():
    event = '{"type": "insert", "data": {"id": 1, "n": 12345678901234567.123456789, "m": 123456789012345678901234}}'
    follow(event, changes="maxwell", columns={"n": "decimal", "m": "decimal"})
    assert graph()["Bin/1"] == {"id": "1", "n": "12345678901234567.123456789", "m": "123456789012345678901234"}


def test_flattened_rows():
    follow({"id": 1, "__deleted": "false"}, {"id": 2, "__deleted": "false"}, {"id": 1, "__deleted": "true"})
    assert graph() == {"Bin/2": {"id": "2"}}


def test_what_the_events_leave_open_is_asked():
    events = [put(n) | {"source": {"schema": "public", "table": name}} for n, name in enumerate(("bins", "lids"))]
    assert "`row_key: id`" in follow(*events, row_key=None, exit=1)["output"]
    assert "several tables: public.bins and public.lids" in follow(exit=1)["output"]
    follow(table="lids")
    assert list(graph()) == ["Bin/1"]


def test_what_is_stored_grows_with_the_table_and_goes_with_the_struct(monkeypatch):
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", "graph")
    for batch in range(4):
        follow(*(put(n % 10, n=batch) for n in range(50)))
    with target_at("graph").open() as opened, Ledger(opened) as ledger:
        [replica] = ledger.manifest.replicas.values()
        assert (replica.entries, len(ReplicaTable(ledger, replica).heads)) == (10, 10)
    assert cli("drop", "-f", "pipeline.yaml", "--yes").exit_code == 0
    with target_at("graph").open() as opened:
        assert len(read_entries(opened, BLOBS)) == 0


def test_an_update_that_changes_the_row_key_leaves_no_old_row():
    follow(put(1, lsn=1, cv="long"), put(2, lsn=2, cv=UNCHANGED) | {"before": {"id": 1}})
    assert column("cv") == {"2": "long"}


@pytest.mark.parametrize("cell", [[UNCHANGED], {UNCHANGED: UNCHANGED}, ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]])
def test_each_spelling_of_an_unchanged_value(cell):
    follow(put(1, cv="long"), put(1, cv=cell))
    assert column("cv") == {"1": "long"}
