"""Killed, interrupted, out of space or doubled: a resumed load ends as an unbroken one does."""

import gzip
import os
import resource
import signal
from functools import partial
from pathlib import Path
from random import Random
from unittest import mock

import pytest

from graph_assets.errors import LoadError
from graph_assets.loading.ledger.ledger import read_manifest
from graph_assets.targets import target_at
from graph_assets.targets.embedded.graph import EmbeddedGraph
from tests.loading import victim
from tests.loading.harbour import ARGS, INCREMENTAL, PORT, ROUTE, project, rejects, struct, values
from tests.support import export, load, write

LIMITS = {"limits": dict.fromkeys(("read_errors", "parse_errors", "insert_errors"), 9999)}


def busy_project(folder, *, waiting=False):
    """Repeated keys under SUM and APPEND, with rows that are skipped, and rejected at every stage."""
    random = Random(7)

    def rows(count, keys):
        for line in range(count):
            number = random.choice(["x", "1,2,3,4", *map(str, range(14))])
            yield ",".join(
                [*(random.choice(["", *(f"p{n}" for n in range(each))]) for each in keys), number, f"l{line}"]
            )

    ports = "\n".join(["name,docks,log", *rows(120, [12])])
    routes = "\n".join(["from,to,miles,log", *rows(120, [5, 14])])
    structs = [struct("ports", [PORT]), struct("routes", edges=[ROUTE], compression="GZIP")]
    settings = LIMITS | ({"structs": {"routes": {"endpoints": {"missing": "wait"}}}} if waiting else {})
    project(ports, gzip.compress(routes.encode()), structs=structs, settings=settings, folder=folder)
    return Path(folder).absolute()


def result(folder):
    graph = str(folder / "graph")
    with target_at(graph).open() as opened:
        sources = read_manifest(opened).contributions.values()
    lines = [
        line for path in sorted(folder.glob("struct/failure-data/*.error")) for line in path.read_text().splitlines()
    ]
    return {
        "graph": export(graph),
        "counts": {each.mapping: each.rows for each in sources},
        "rejects": sorted((row["mapping"], row["line"], row["cause"]) for row in rejects("--target", graph)),
        "failure rows": [line for line in lines if not line.startswith("####")],
    }


@pytest.mark.parametrize("kills", [5, pytest.param(60, marks=pytest.mark.slow)])
def test_a_killed_load_resumes_to_the_same_result(kills, workdir):
    unbroken = busy_project("unbroken")
    total = victim.moments(lambda: victim.load(unbroken))
    wanted = result(unbroken)
    assert {cause for _, _, cause in wanted["rejects"]} == {"unreadable", "bad_value", "missing_endpoint"}
    assert list(wanted["counts"].values()) == [120, 120]

    random, landed = Random(1), 0
    for index in range(kills):
        folder = busy_project(f"try{index}")
        moment = int((index + random.random()) / kills * total * 0.98) + 1
        landed += victim.killed(folder, moment, random.choice([0, random.uniform(0, 0.02)]))
        victim.load(folder)
        assert result(folder) == wanted, f"killed at call {moment} of {total}"
    assert landed >= kills * 0.85  # A delayed kill may find the load finished.


@pytest.mark.parametrize("kills", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_edges_sent_before_their_vertices_survive_kills(kills, workdir):
    in_order = busy_project("in-order", waiting=True)
    victim.load(in_order)

    def early_edges(name):
        folder = busy_project(name, waiting=True)
        ports = (folder / "ports.csv").read_text()
        (folder / "ports.csv").write_text("name,docks,log\n")
        assert victim.load(folder).total("waiting") > 50
        (folder / "ports.csv").write_text(ports)
        return folder

    counted = early_edges("counted")
    total = victim.moments(lambda: victim.load(counted))
    for index in range(kills):
        folder = early_edges(f"try{index}")
        assert victim.killed(folder, int(total * (0.3 + 0.6 * index / kills)), 0)
        victim.load(folder)
        assert export(str(folder / "graph")) == export(str(in_order / "graph"))


@pytest.mark.parametrize("dagster", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_after_the_commit_and_says_how_to_resume(number, dagster, workdir, request):
    project("name,docks\nArn,1\nBel,2\n", "from,to,miles\nArn,Bel,5\n")
    write_changes = EmbeddedGraph.write

    def signalled(graph, changes):
        if not all(each.label.internal for each in changes):
            os.kill(os.getpid(), number)
        write_changes(graph, changes)

    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # As in a background job.
    with mock.patch.object(EmbeddedGraph, "write", signalled):
        report = load(*ARGS, exit=1, dagster=dagster)
    assert "--incremental-mode true" in report["output"]
    assert (report["loaded"], values("docks"), values("miles")) == (2, {"Arn": 1, "Bel": 2}, {})

    assert load(*INCREMENTAL)["read"] == 1
    assert (values("docks"), values("miles")) == ({"Arn": 1, "Bel": 2}, {"Arn-Bel": 5})


def test_a_full_disk_is_named_and_leaves_the_graph_whole(workdir):
    folder = busy_project("project")
    victim.load(folder)
    before = export(str(folder / "graph"))
    with (folder / "ports.csv").open("a") as file:
        file.writelines(f"\nq{n},1,{Random(n).randbytes(500).hex()}" for n in range(3000))

    with victim.processes.Pool(1) as pool:
        pool.apply(signal.signal, (signal.SIGXFSZ, signal.SIG_IGN))
        pool.apply(resource.setrlimit, (resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)))
        with pytest.raises(LoadError, match="File too large"):
            pool.apply(victim.load, (folder, 5000))
    assert export(str(folder / "graph")) == before

    assert victim.load(folder, 5000).total("loaded") == 3000


def test_loaders_that_start_together_apply_each_row_once(workdir):
    alone, shared = busy_project("alone"), busy_project("shared")
    victim.load(alone)
    with victim.processes.Pool(3) as pool:
        reports = pool.map(victim.load, [shared] * 3, chunksize=1)
    assert sum(report.total("read") for report in reports) == 240
    assert result(shared) == result(alone)


def test_a_failure_file_that_a_crash_kept_from_being_written_appears_on_resuming(workdir):
    project("name,docks\nArn,x\n")
    load(*INCREMENTAL)
    path = Path("struct/failure-data/ports.error")
    written = path.read_bytes()
    path.unlink()
    write({"struct/failure-data/.ports.error.1": "half a fi"})
    load(*INCREMENTAL)
    assert path.read_bytes() == written
