"""The schema and the ledger outlive the connection, and go with `clear`."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from graph_assets.plan.schema import Schema
from graph_assets.tables.elements import KEY
from graph_assets.tables.ledger import FAILURE_FILES, REJECTS
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from tests.targets.contract.samples import PORT, ROUTE, answers, elements, ports, put, rows, stored

MARKS = elements(
    FAILURE_FILES, {KEY: "a", "pipeline": "one", "adopted": "3"}, {KEY: "b", "pipeline": "two", "adopted": "4"}
)
REJECT = elements(REJECTS, {KEY: "a", "text": b"\xff,1", "line": 2})


def _fill(url):
    with target_at(url).open() as graph:
        graph.define(Schema((PORT, ROUTE)))
        graph.write([put(PORT, ports("Arn")), Change(FAILURE_FILES, MARKS), Change(REJECTS, REJECT)])


def test_a_graph_never_written_reads_as_empty(url):
    with target_at(url).open(create=False) as graph:
        assert graph.schema() == Schema()
        assert stored(graph, FAILURE_FILES) == answers(graph, FAILURE_FILES, {KEY: ["a"]}, ["adopted"]) == []
        graph.clear()


def test_another_connection_sees_the_exact_schema_and_the_ledger(url):
    _fill(url)
    with target_at(url).open(create=False) as graph:
        assert graph.schema() == Schema((PORT, ROUTE))
        assert stored(graph, FAILURE_FILES, {"pipeline": "two"}) == rows(FAILURE_FILES, MARKS.slice(1))
        assert answers(graph, FAILURE_FILES, {KEY: ["c", "a"]}, ["adopted"]) == [(1, "3")]
        graph.write([Change(FAILURE_FILES, deletes=pa.table({KEY: ["a"]}))])
        assert (stored(graph, FAILURE_FILES), stored(graph, REJECTS)) == (
            rows(FAILURE_FILES, MARKS.slice(1)),
            rows(REJECTS, REJECT),
        )


def test_clear_removes_data_schema_and_ledger_also_within_a_turn(url):
    _fill(url)
    with target_at(url).open() as graph, graph.lock(), graph.lock():
        graph.clear()
        assert graph.schema() == Schema()
        graph.define(Schema((PORT,)))
        assert stored(graph, PORT) == stored(graph, FAILURE_FILES) == stored(graph, REJECTS) == []
        graph.write([put(PORT, ports("Bel"))])
        assert stored(graph, PORT) == rows(PORT, ports("Bel"))


def test_writers_that_take_turns_lose_no_update(url):
    with target_at(url).open() as graph:
        graph.define(Schema((PORT,)))
        graph.write([put(PORT, ports("Arn", docks=0))])
    start = threading.Barrier(3)

    def count(_):
        target = target_at(url)
        start.wait()
        for _ in range(4):
            with target.open() as graph, graph.lock():
                [(_, docks)] = answers(graph, PORT, {KEY: ["Arn"]}, ["docks"])
                graph.write([put(PORT, ports("Arn", docks=docks + 1))])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(count, range(3)))
    with target_at(url).open() as graph:
        assert stored(graph, PORT) == rows(PORT, ports("Arn", docks=12))
