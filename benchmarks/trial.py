"""What a contender is, and the parts that most are made of."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from benchmarks import mappings
from benchmarks.mappings import EDGE, VERTEX
from benchmarks.workload import COLUMNS, Workload
from graph_assets.plan.schema import Kind
from graph_assets.tables.elements import KEY, SOURCE, TARGET
from graph_assets.targets import target_at
from tests.servers.base import Server
from tests.servers.install import cached, run

PROGRAM = Path(sys.executable).with_name("graph-assets")
ON_SERVERS = 100_000  # Vertices, where a server is the target.
CYPHER = {
    "vertices": f"MATCH (n:{VERTEX}) RETURN n.id, n.age, n.score, {{}}(n.joined), n.name",
    "edges": f"MATCH (a)-[r:{EDGE}]->(b) RETURN a.id, b.id, r.weight, {{}}(r.since)",
}

EXPECTED_WRITES, REPORT = "expected-writes", "report.json"  # In a trial's folder, if it has a goal for `written`.
EXPECTED_ANSWERS, EXPECTED_FILES = "answers.json", "files.json"  # There too: those of a shape's Job.

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Trial:
    """One run of one contender."""

    folder: Path  # Empty, and the working directory.
    workload: Workload
    target: str  # A fresh server's URL, or a path in the folder.
    source: str = ""  # The URL of a fresh server to read from.

    @property
    def files(self) -> list[Path]:
        return [self.workload.file(part) for part in COLUMNS]


@dataclass(frozen=True)
class Contender:
    title: str
    prepare: Callable[[Trial], Command]  # Is not timed, and returns the command that is.
    read: Callable[[Trial, str], Iterable[pa.Table]] | None  # The "vertices" or "edges" that the command stored.
    vertices: int = 1_000_000  # At full scale.
    server: type[Server] | None = None
    answer: Callable[[Trial, int], bool] | None = None  # Whether the number that the command printed is right.
    beside: Callable[[Trial], Command] | None = None  # While this runs, the command is repeated, and its worst counts.
    unit: str | None = None  # Of a shape: what `vertices` counts instead.
    source: type[Server] | None = None
    parts: Sequence[str] = tuple(COLUMNS)  # Those of the workload that it loads.


def ours(mapping: Callable[[Path, Workload], list[str]]) -> Callable[[Trial], Command]:
    return lambda trial: [PROGRAM, "load", *mapping(trial.folder, trial.workload), "--target", trial.target]


def script(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, Path(__file__).with_name("peers") / f"{name}.py", *arguments]


def copy_script(name: str) -> Callable[[Trial], Command]:
    return lambda trial: script(name, trial.target, *trial.files)


def installed(name: str, packages: Sequence[str]) -> Path:
    """The folder of programs of an environment that has these packages."""

    def install(folder: Path) -> None:
        uv = (sys.executable, "-m", "uv")
        run(*uv, "venv", "--python", sys.executable, folder)
        run(*uv, "pip", "install", "--compile-bytecode", "--python", folder, *packages)

    return cached(name, packages, install) / "bin"


def read_target(trial: Trial, part: str) -> Iterator[pa.Table]:
    own = {"id": KEY, "source": SOURCE, "target": TARGET}
    with target_at(trial.target).open(create=False) as graph:
        if label := graph.schema().label(*((Kind.VERTEX, VERTEX) if part == "vertices" else (Kind.EDGE, EDGE))):
            for table in graph.scan(label):
                yield table.select([own.get(name, name) for name in COLUMNS[part]])


STANDARD = ours(mappings.hugegraph)
