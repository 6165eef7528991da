"""A sharded step, in process and under the multiprocess executor. test_kubernetes.py runs it as Jobs."""

import os
import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import dagster as dg
import pytest

from graph_assets import build_definitions, load_definitions, read_pipeline
from graph_assets.errors import LoadError
from graph_assets.loading.context import Observer
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.run import Run
from graph_assets.loading.workspace import drop
from graph_assets.orchestration.session import run_config
from graph_assets.orchestration.shards import pack
from graph_assets.plan.plan import Transaction, Unit
from graph_assets.sources.base import Scope, Split
from graph_assets.targets import target_at
from tests.orchestration.projects import CARGO, STRUCTS, cargo, docks, struct, tons, write, write_pipeline
from tests.orchestration.running import CARGO_KEY, failed_checks, failures, metadata
from tests.sources.kafka.topics import Topic

COUNT = 60
FILES = {
    "ports.csv": "name,docks\n" + "".join(f"p{n},{n}\n" for n in range(COUNT)),
    "cargo/all.csv": cargo(*(f"p{n},p0,{n}" for n in range(COUNT))),
}
TONS = {f"p{n}-p0": n for n in range(COUNT)}
SHARDS = {"count": 2, "disjoint_keys": True, "megabytes": 200 / 2**20, "cpu": "500m"}


@pytest.fixture
def sea(tmp_path):
    return write_pipeline(tmp_path / "sea", files=FILES, structs={"cargo": {"shards": SHARDS}})


@pytest.fixture
def neo4j(server, monkeypatch):
    """An empty graph that takes several writers at once. It is the target of every pipeline."""
    url = server("neo4j").url
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", url)
    drop(target_at(url))
    return url


def launch(folder, instance, **options):
    return (
        build_definitions(folder)
        .resolve_job_def("sea")
        .execute_in_process(instance=instance, raise_on_error=False, **options)
    )


def shards(events):
    return sorted(each.step_key for each in events if each.is_step_success and ".shard[" in each.step_key)


def test_splits_are_packed_evenly_and_keep_their_order():
    splits = [Split(name, size) for name, size in zip("abcde", (1, 9, 4, 4, None), strict=True)]
    assert pack(splits, 2) == [("b", "e"), ("a", "c", "d")]
    assert pack(splits[:1], 3) == [("a",)]


@pytest.fixture
def scopes(monkeypatch):
    """The splits of each load. The second, which is the first shard's, fails after writing."""
    real, seen = Run.load, []

    def failing_once(self, step, mappings, scope):
        reports = real(self, step, mappings, scope)
        seen.append(scope.splits)
        if len(seen) == 2:
            raise LoadError("the connection broke")
        return reports

    monkeypatch.setattr(Run, "load", failing_once)
    return seen


@pytest.mark.servers
def test_a_shard_of_a_full_run_is_retried_without_counting_twice(sea, instance, neo4j, scopes):
    assert launch(sea, instance, run_config=run_config(mode="full")).success
    assert tons(neo4j) == TONS


@pytest.mark.servers
def test_byte_ranges_make_one_asset_and_a_shard_retries_alone(sea, instance, neo4j, scopes):
    result = launch(sea, instance)
    assert result.success and len(shards(result.all_events)) == 2
    assert sorted(map(scopes.count, set(scopes))) == [1, 1, 2]
    assert (tons(neo4j), metadata(result)[CARGO_KEY]["dagster/row_count"]) == (TONS, COUNT)

    write_pipeline(sea, files={})
    assert metadata(launch(sea, instance))[CARGO_KEY]["read"] == 0  # Unsharded, it knows the ranges' progress.


@pytest.mark.servers
def test_a_table_is_sharded_by_key_range(tmp_path, instance, neo4j):
    with closing(sqlite3.connect(tmp_path / "sea.db")) as database, database:
        database.execute('CREATE TABLE cargo ("from" TEXT, "to" TEXT, tons INTEGER)')
        database.executemany("INSERT INTO cargo VALUES (?, 'p0', ?)", [(f"p{n}", n) for n in range(COUNT)])
    table = {"type": "JDBC", "vendor": "SQLITE", "url": f"sqlite:///{tmp_path}/sea.db", "table": "cargo"}
    check_sharded(tmp_path, instance, neo4j, table, split_column="tons", split_width=16)


@pytest.mark.servers
def test_a_topic_is_sharded_by_partition(tmp_path, instance, neo4j, mock_cluster):
    topic = Topic(mock_cluster, "sharded")
    for partition in range(4):
        topic.send(*(f"p{n},p0,{n}" for n in range(partition, COUNT, 4)), partition=partition)
    check_sharded(tmp_path, instance, neo4j, topic.block(["from", "to", "tons"]))


def check_sharded(folder, instance, url, input, **settings):
    mapping = [struct("cargo", input, edges=[CARGO]), STRUCTS[1]]
    structs = {"cargo": {"shards": {"count": 3, "disjoint_keys": True}, **settings}}
    sea = write_pipeline(folder / "sea", mapping=mapping, files=FILES, structs=structs)
    result = launch(sea, instance)
    assert (len(shards(result.all_events)), tons(url)) == (3, TONS), failures(result)
    assert metadata(launch(sea, instance))[CARGO_KEY]["read"] == 0


@pytest.mark.servers
def test_a_shards_error_limit_fails_the_blocking_check(sea, instance, neo4j):
    with (sea / "cargo/all.csv").open("a") as file:
        file.write("p1,p2,heavy\n")
    result = launch(sea, instance)
    assert CARGO_KEY not in metadata(result)
    assert failed_checks(result) == {("cargo", "within_error_limits", "ERROR")}


def test_a_graph_with_one_writer_gets_one_shard_and_a_dry_run_none(sea, instance):
    rehearsal = launch(sea, instance, run_config=run_config(dry_run=True))
    assert (rehearsal.success, len(rehearsal.get_asset_observation_events()), docks(sea / "graph")) == (True, 2, {})
    result = launch(sea, instance)
    assert (len(shards(result.all_events)), metadata(result)[CARGO_KEY]["loaded"], tons(sea / "graph")) == (
        1,
        COUNT,
        TONS,
    )


@pytest.mark.servers
def test_two_shards_commit_in_turns_while_both_are_open(sea, neo4j):
    plan, both, commits = read_pipeline(sea).plan, threading.Barrier(2, timeout=60), Counter()
    ports, edges = plan.steps

    class InStep(Observer):
        """Neither shard goes on after its first chunks until the other has committed as many."""

        def advanced(self, step, split, share):
            commits[threading.get_ident()] += 1
            if commits[threading.get_ident()] <= 3:
                both.wait()

    def load(splits):
        run = Run(plan, target_at(neo4j), RunOptions(Mode.INCREMENTAL, chunk_rows=4), observer=InStep())
        return run.load(edges, scope=Scope(splits=splits, shard=True))[0].loaded

    planner = Run(plan, target_at(neo4j), RunOptions(Mode.INCREMENTAL))
    planner.load(ports)
    with ThreadPoolExecutor(2) as pool:
        loaded = list(pool.map(load, pack(planner.divide(edges, Scope(), 200), 2)))
    assert (sum(loaded), tons(neo4j)) == (COUNT, TONS)


def job_from_the_environment():
    return load_definitions(os.environ["TEST_MAPPINGS"]).resolve_job_def("sea")


@pytest.mark.servers
def test_the_multiprocess_executor_runs_the_same_shards_into_a_server(sea, neo4j, monkeypatch):
    monkeypatch.setenv("TEST_MAPPINGS", str(sea))
    job = dg.build_reconstructable_job(
        __name__, "job_from_the_environment", reconstructor_working_directory=str(Path.cwd())
    )
    with dg.instance_for_test() as instance, dg.execute_job(job, instance, raise_on_error=True) as result:
        processes = {each.pid for each in result.all_events if each.is_step_success}
        assert (len(shards(result.all_events)), len(processes)) == (2, 5)
        assert metadata(result)[CARGO_KEY]["loaded"] == COUNT
    assert tons(neo4j) == TONS


def staged_job():
    pipeline = read_pipeline(os.environ["TEST_MAPPINGS"], structs={"cargo": {"shards": None}})
    plan = replace(pipeline.plan, transaction=Transaction(Unit.RUN))
    job = dg.define_asset_job("staged", executor_def=dg.multiprocess_executor)
    definitions = dg.Definitions.merge(build_definitions(replace(pipeline, plan=plan)), dg.Definitions(jobs=[job]))
    return definitions.resolve_job_def("staged")


@pytest.mark.slow
def test_steps_in_separate_processes_share_one_transaction(sea, monkeypatch):
    monkeypatch.setenv("TEST_MAPPINGS", str(sea))
    job = dg.build_reconstructable_job(__name__, "staged_job", reconstructor_working_directory=str(Path.cwd()))
    with dg.instance_for_test() as instance:
        write(sea, {"cargo/bad.csv": cargo("p1,p2,heavy")})
        assert not dg.execute_job(job, instance).success
        assert docks(sea / "graph") == {}
        (sea / "cargo/bad.csv").unlink()
        with dg.execute_job(job, instance, raise_on_error=True) as result:
            assert len({each.pid for each in result.all_events if each.is_step_success}) == 2
    assert (len(docks(sea / "graph")), tons(sea / "graph")) == (COUNT, TONS)
