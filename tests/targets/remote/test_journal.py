"""StoreGraph, on a store in memory that fails on demand."""

from dataclasses import replace

import pyarrow as pa
import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.plan import Address
from graph_assets.plan.schema import TEXT, Property, Schema
from graph_assets.tables.elements import KEY
from graph_assets.tables.ledger import FAILURE_FILES, REJECTS
from graph_assets.targets.base import Capabilities, Change
from graph_assets.targets.remote import Refused, Sender, Store, StoreTarget, Temporary
from tests.targets.contract.samples import PORT, ROUTE, answers, elements, ports, put, rows, stored

MARK = Change(FAILURE_FILES, elements(FAILURE_FILES, {KEY: "a", "adopted": "3"}))


class Memory(Store):
    capabilities = Capabilities(100, refuses=True, shared=True)
    batch_rows = lookup_rows = 1

    def __init__(self):
        self.clear()
        self.before_put = lambda name: None

    def schema(self):
        return self.declared

    def define(self, old, new):
        self.declared = new

    def look_up(self, label, wanted, columns):
        return elements(PORT, *(self.ports[key] for key in wanted[KEY].to_pylist() if key in self.ports))

    def scan(self, label):
        yield elements(PORT, *self.ports.values())

    def put(self, change):
        for row in change.puts.to_pylist():
            self.before_put(row[KEY])
            self.ports[row[KEY]] = row

    def delete(self, label, identities):
        del self.ports[identities[KEY][0].as_py()]

    def clear(self):
        self.declared, self.ports = Schema(), {}

    def fails_once(self, at, fault, then=lambda: None):
        def before_put(name):
            if name == at:
                self.before_put = lambda name: None
                then()
                raise fault

        self.before_put = before_put


@pytest.fixture
def memory():
    return Memory()


@pytest.fixture
def opened(workdir, memory):
    """Opens the graph as another process would."""

    class Target(StoreTarget):
        schemes, default_port = ("memory",), 1

        def connect(self):
            memory.sender = Sender(self.server, concurrency=1)
            return memory

    def opened():
        return Target(Address("memory://host?retry_wait=0")).open()

    with opened() as graph:
        graph.define(Schema((PORT,)))
    return opened


def _interrupt(graph, memory):
    memory.fails_once("Bel", LoadError("down"))
    with pytest.raises(LoadError, match="down"):
        graph.write([put(PORT, ports("Arn", "Bel", docks=1)), MARK])
    assert list(memory.ports) == ["Arn"]


def test_a_write_that_was_cut_short_is_finished_when_next_opened(opened, memory):
    with opened() as graph:
        _interrupt(graph, memory)
    with opened() as graph:
        assert stored(graph, FAILURE_FILES) == rows(FAILURE_FILES, MARK.puts)
        assert stored(graph, PORT) == rows(PORT, ports("Arn", "Bel", docks=1))
        graph.write([put(PORT, ports("Bel", docks=2))])
    with opened() as graph:
        assert answers(graph, PORT, {KEY: ["Bel"]}, ["docks"]) == [(0, 2)]


def test_a_writer_that_is_already_open_finishes_it_before_its_turn(opened, memory):
    with opened() as survivor, opened() as victim:
        survivor.schema()
        _interrupt(victim, memory)
        with survivor.lock():
            assert answers(survivor, PORT, {KEY: ["Bel"]}, ["docks"]) == [(0, 1)]


def test_a_write_in_progress_is_left_to_its_owner(opened, memory):
    seen = []
    with opened() as owner, opened() as other:
        memory.fails_once("Arn", Temporary("slow"), then=lambda: seen.append(stored(other, PORT)))
        owner.write([put(PORT, ports("Arn"))])
    assert (seen, list(memory.ports)) == ([[]], ["Arn"])


def test_clear_discards_an_unfinished_write(opened, memory):
    with opened() as graph:
        _interrupt(graph, memory)
    with opened() as graph:
        graph.clear()
    with opened() as graph:
        assert stored(graph, FAILURE_FILES) == stored(graph, PORT) == []


def test_a_refused_row_is_stored_as_a_reject(opened, memory):
    memory.fails_once("Bel", Refused("too long"))
    with opened() as graph:
        rejects = rows(REJECTS, graph.write([put(PORT, ports("Arn", "Bel", "Cor")), MARK]))
        assert [(each["line"], each["cause"], each["reason"]) for each in rejects] == [(1, "refused", "too long")]
        assert (stored(graph, REJECTS), list(memory.ports)) == (rejects, ["Arn", "Cor"])


def test_a_refusal_without_blame_is_a_fault_that_does_not_recur(opened, memory):
    memory.fails_once("Arn", Refused("too long"))
    with opened() as graph, pytest.raises(LoadError, match="too long"):
        graph.write([Change(PORT, ports("Arn")), MARK])
    with opened() as graph:
        assert stored(graph, FAILURE_FILES) == stored(graph, PORT) == []


def test_progress_is_forgotten_when_others_empty_the_server(opened, memory, caplog):
    with opened() as graph:
        graph.write([put(PORT, ports("Arn")), MARK])
    memory.ports.clear()
    with opened() as graph:
        assert stored(graph, FAILURE_FILES) == []
    assert "emptied by other means" in caplog.text


def test_progress_stays_when_we_empty_it_ourselves(opened):
    with opened() as graph:
        graph.write([put(PORT, ports("Arn"))])
        graph.write([Change(PORT, deletes=pa.table({KEY: ["Arn"]})), MARK])
    with opened() as graph:
        assert stored(graph, FAILURE_FILES) == rows(FAILURE_FILES, MARK.puts)


def test_a_server_that_comes_back_without_its_data_stops_the_load(opened, memory):
    with opened() as graph:
        graph.write([put(PORT, ports("Arn"))])
        memory.fails_once("Bel", Temporary("gone"), then=memory.ports.clear)
        with pytest.raises(LoadError, match="has lost elements"):
            graph.write([put(PORT, ports("Bel")), MARK])
        assert stored(graph, FAILURE_FILES) == []


def test_the_schema_follows_what_others_declare_and_keeps_our_types(opened, memory):
    coarse = replace(PORT, properties=tuple(Property(name, TEXT) for name in (*PORT.types, "added")))
    memory.declared = Schema((coarse, ROUTE))
    with opened() as graph:
        assert graph.schema() == Schema((replace(PORT, properties=(*PORT.properties, Property("added", TEXT))), ROUTE))
        memory.clear()
        assert graph.schema() == Schema()
