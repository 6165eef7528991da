"""Readers see a writer's last commit, and do not wait until it is done."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from graph_assets import query
from graph_assets.plan.schema import Schema
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from tests.targets.contract.samples import PORT, ports, rows, stored

pytestmark = pytest.mark.timeout(120)


@pytest.fixture
def target(tmp_path):
    target = target_at(str(tmp_path))
    with target.open() as graph:
        graph.define(Schema((PORT,)))
    return target


def test_another_process_reads_while_the_writer_waits_for_its_source(target):
    command = [sys.executable, "-c", "from graph_assets.cli import main; main()", "query", "--target", target.name]
    with target.open() as graph:
        graph.write([Change(PORT, ports("Arn", "Bel", docks=1))])
        graph.write([Change(PORT, ports("Arn", docks=2))])
        printed = subprocess.check_output([*command, "--json", "SELECT count(*) AS n, sum(docks) AS docks FROM port"])
        assert json.loads(printed) == {"n": 2, "docks": 3}
        graph.write([Change(PORT, ports("Bel", "Cor", docks=3))])
        assert query("MATCH (p:port) RETURN sum(p.docks) AS n", target)["n"][0] == 8
    with target.open(create=False) as graph:
        assert stored(graph, PORT) == rows(PORT, ports("Arn", docks=2), ports("Bel", "Cor", docks=3))


def test_readers_of_a_busy_writer_see_only_whole_commits(target):
    """Each commit gives all ports the same new value, and adds one."""
    done = threading.Event()

    def write():
        with target.open() as graph:
            number = 0
            while not done.is_set():
                number += 1
                graph.write([Change(PORT, ports(*map(str, range(number)), docks=number))])
        return number

    with ThreadPoolExecutor(1) as pool:
        writing, seen = pool.submit(write), set()
        try:
            while len(seen) < 5 and not writing.done():
                [counts] = query(
                    "SELECT count(*), min(docks), max(docks) FROM port", target
                ).dropna().values.tolist() or [[0]]
                assert len(set(counts)) == 1
                seen.add(counts[0])
        finally:
            done.set()
    assert query("SELECT count(*) AS n FROM port", target)["n"][0] == writing.result() >= max(seen)


def test_a_reader_that_begins_to_write_waits_for_the_writer(target):
    opened = threading.Event()

    def clear():
        with target.open(create=False) as graph:
            opened.set()
            graph.clear()

    with ThreadPoolExecutor(1) as pool:
        with target.open() as graph:
            clearing = pool.submit(clear)
            opened.wait()
            graph.write([Change(PORT, ports("Arn"))])
            assert stored(graph, PORT) == rows(PORT, ports("Arn"))
        clearing.result()
    with target.open(create=False) as graph:
        assert graph.schema() == Schema()
