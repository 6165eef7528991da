"""Whatever breaks in mid-load, resuming gives the exact graph, also under SUM and APPEND."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from graph_assets.errors import LoadError
from graph_assets.tables.ledger import REJECTS
from graph_assets.targets import target_at
from tests.targets.contract import loader
from tests.targets.contract.samples import stored
from tests.targets.contract.subjects import parameters

pytestmark = pytest.mark.parametrize("subject", parameters(lambda subject: subject.is_write))
_ROOT = Path(__file__).parents[3]


@pytest.fixture
def relay(subject, server, proxy, url):
    """A proxy in front of an empty graph, with the inputs written."""
    loader.write_inputs()
    return proxy(server(subject.name).port)


@pytest.fixture
def proxied(subject, relay, url):
    return relay.url(subject.unrouted(url))


def _with(url, options):
    return f"{url}{'&' if '?' in url else '?'}{options}"


def _assert_exact(url):
    loader.assert_exact(url)
    with target_at(url).open() as graph:
        assert [(each["line"], each["cause"]) for each in stored(graph, REJECTS)] == [(52, "missing_endpoint")]


def test_lost_answers_add_nothing_twice(subject, relay, proxied):
    def drop_another():
        relay.drop_answer(subject.is_write, skip=2, then=drop_another)

    drop_another()
    loader.load(_with(proxied, "retry_wait=0"))
    assert relay.dropped >= loader.CHUNKS - 1
    _assert_exact(proxied)


def test_a_run_that_gives_up_on_a_lost_answer_is_resumed(subject, relay, proxied):
    relay.drop_answer(subject.is_write, skip=3)
    with pytest.raises(LoadError, match="gave up"):
        loader.load(_with(proxied, "retries=0"))
    loader.load(proxied)
    _assert_exact(proxied)


def test_a_killed_loader_is_resumed(subject, relay, proxied):
    for skip in (3, loader.CHUNKS):  # Among the vertices, and then among the edges.
        command = [sys.executable, "-m", loader.__name__, proxied]
        with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(_ROOT)}) as process:
            relay.drop_answer(subject.is_write, skip=skip, then=process.kill)
        assert process.returncode == -9
    loader.load(proxied)
    _assert_exact(proxied)


def test_a_load_outlasts_a_restart_of_the_server(subject, server, relay, proxied):
    running = server(subject.name)

    def restart():
        (running.kill if subject.survives_kill else running.stop)()
        running.start()

    relay.drop_answer(subject.is_write, skip=3, then=restart)
    loader.load(_with(proxied, "timeout=600"))
    assert relay.dropped == 1
    _assert_exact(proxied)


def test_two_runs_at_once_apply_each_row_once(relay, proxied):
    with ThreadPoolExecutor(2) as pool:
        faults = [run.exception() for run in [pool.submit(loader.load, proxied) for _ in range(2)]]
    assert [fault for fault in faults if fault and "another run" not in str(fault)] == []
    loader.load(proxied)
    _assert_exact(proxied)
