"""After any edit, and any crash on the way, the graph equals a fresh load, and only what differs was written."""

import json
import shutil
from contextlib import chdir, contextmanager, suppress
from random import Random

import pytest

from graph_assets.exports import json_lines
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.run import Run
from graph_assets.loading.workspace import drop
from graph_assets.pipeline import read_pipeline
from graph_assets.tables.ledger import REJECTS
from graph_assets.targets import target_at
from graph_assets.targets.base import Target
from tests.following.world import World
from tests.loading.memory import MemoryTarget

SERVERS = ("neo4j", "hugegraph", "gremlin", "falkordb")


class Crash(BaseException):
    """Nothing is cleaned up after it, but for locks."""


class Watched(Target):
    """Counts the elements that are sent, and lets only so many commits through."""

    def __init__(self, target, crash_at=float("inf")):
        self.target, self.left, self.puts = target, crash_at, 0

    name = property(lambda self: self.target.name)
    folder = property(lambda self: self.target.folder)

    @contextmanager
    def open(self, *, create=True):
        with self.target.open(create=create) as graph:
            write = graph.write

            def watched(changes):
                changes = list(changes)
                self.puts += sum(len(each.puts or ()) for each in changes if not each.label.internal)
                self.left -= 1
                if self.left < 0:
                    raise Crash
                return write(changes)

            graph.write = watched
            try:
                yield graph
            finally:
                del graph.write


def load(folder, target, chunk_rows=None):
    options = RunOptions(Mode.INCREMENTAL, allow_removals=True, chunk_rows=chunk_rows)
    with chdir(folder):
        return Run(read_pipeline("pipeline.yaml").plan, target, options).load_all()


def contents(target):
    with target.open(create=False) as graph:
        elements = [json.loads(line) for line in b"".join(json_lines(graph)).splitlines()]
        rejects = read_entries(graph, REJECTS).to_pylist()
    found = {
        json.dumps([each.get(name) for name in ("label", "key", "source", "target")]): each["properties"]
        for each in elements
    }
    assert len(found) == len(elements)
    # A table's rows are numbered as they come.
    return found, sorted(
        (row["mapping"], row["split"], row["line"] * (row["struct"] != "table"), row["cause"]) for row in rejects
    )


def fresh(world, folder):
    world.copy_to(folder / "project")
    load(folder / "project", target := MemoryTarget(folder / "graph"))
    result = contents(target)
    shutil.rmtree(folder)
    return result


def follow(seed, edits, target, folder):
    random = Random(seed)
    world, story, before = World(random, folder / "project"), [], {}
    for turn in range(edits + 1):
        crashes = random.random() < 0.35
        # An inbox cannot know of a file that came and went between two runs.
        story += [world.edit() for _ in range(turn and (1 + (crashes and world.kind != "inbox")))]
        chunk_rows = random.choice([2, 3] if crashes else [None, None, 3])
        if crashes:
            story.append("crash")
            with suppress(Crash):
                load(world.folder, Watched(target, random.randrange(7)), chunk_rows)
        report = load(world.folder, watched := Watched(target), chunk_rows)
        (found, rejects), (wanted, wanted_rejects) = contents(target), fresh(world, folder / "fresh")
        assert found == wanted, story
        assert rejects == wanted_rejects, story
        if turn and not crashes and chunk_rows is None and not story[-1].startswith("edit_mapping"):
            differing = sum(before.get(name) != properties for name, properties in found.items())
            assert (watched.puts, report.total("written")) == (differing, differing), story
            assert report.total("removed") == len(before.keys() - found.keys()), story
        before = found
    report = load(world.folder, watched := Watched(target))
    assert (report.total("read"), watched.puts) == (0, 0), story


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(each, marks=pytest.mark.slow) for each in range(4, 150))])
def test_the_embedded_graph_follows(seed, workdir):
    follow(seed, 10, MemoryTarget(workdir / "graph"), workdir)


@pytest.mark.parametrize("name", SERVERS)
@pytest.mark.parametrize(
    "seed",
    [pytest.param(0, marks=pytest.mark.servers), *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 9))],
)
def test_a_server_follows(name, seed, server, workdir):
    drop(target := target_at(server(name).url))
    follow(f"{name} {seed}", 12 if seed else 6, target, workdir)
