"""The contenders that fill Neo4j."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import neo4j
import pyarrow as pa

from benchmarks import mappings
from benchmarks.mappings import VERTEX
from benchmarks.trial import (
    CYPHER,
    EXPECTED_WRITES,
    ON_SERVERS,
    PROGRAM,
    REPORT,
    STANDARD,
    Command,
    Contender,
    Trial,
    copy_script,
    installed,
    script,
)
from tests.servers.install import maven, run
from tests.servers.neo4j import Neo4j

_NODESTREAM = ("nodestream==0.16.2", "nodestream-plugin-neo4j==0.16.0")
_APOC = ("org.neo4j.procedure:apoc-core:5.26.12", "org.neo4j.procedure:apoc-common:5.26.12")
_COCOINDEX = ("cocoindex[neo4j]==1.0.26",)


def _nodestream(trial: Trial) -> Command:
    _constrain(trial)
    program_path = installed("nodestream", _NODESTREAM) / "nodestream"
    return [program_path, *mappings.nodestream(trial.folder, trial.workload, trial.target)]


class _WithApoc(Neo4j):
    """nodestream sends every batch through this plugin."""

    def command(self) -> list[str]:
        plugins, jars = self.folder / "plugins", maven(*_APOC)
        plugins.mkdir(exist_ok=True)
        for jar in jars.glob("*.apoc-*.jar"):
            shutil.copy(jar, plugins)
        command = super().command()
        command[command.index("-cp") + 1] += f"{os.pathsep}{jars}/*"
        return command


def _unwind(trial: Trial) -> Command:
    _constrain(trial)
    return copy_script("neo4j_unwind")(trial)


def _constrain(trial: Trial) -> None:
    """The index that a peer needs, and that we create ourselves within our time."""
    list(_neo4j(trial.target, f"CREATE CONSTRAINT FOR (n:{VERTEX}) REQUIRE n.id IS UNIQUE"))


def _neo4j(target: str, statement: str) -> Iterator[pa.Table]:
    url = urlsplit(target)
    login = (str(url.username), str(url.password))
    driver = neo4j.GraphDatabase.driver(f"bolt://{url.hostname}:{url.port}", auth=login)
    with driver, driver.session(fetch_size=10_000) as session:
        records = iter(session.run(statement))
        while batch := list(islice(records, 100_000)):
            yield pa.table({str(index): list(column) for index, column in enumerate(zip(*batch, strict=True))})


def _read_neo4j(trial: Trial, part: str) -> Iterable[pa.Table]:
    return _neo4j(trial.target, CYPHER[part].format("toString"))


def _changing(command: Callable[[Trial], Command]) -> Callable[[Trial], Command]:
    """The second of two runs. For the first, every hundredth vertex has a wrong name."""

    def prepare(trial: Trial) -> Command:
        right, path = trial.workload.file("vertices").read_bytes(), trial.folder / "people/all.csv"
        lines = right.splitlines(keepends=True)
        lines[1::100] = [each.replace(b"Name", b"Mane") for each in lines[1::100]]
        wrong = b"".join(lines)
        assert wrong != right
        path.parent.mkdir()
        path.write_bytes(wrong)
        run(*(arguments := command(trial)), cwd=trial.folder)
        path.write_bytes(right)
        return arguments

    return prepare


def _follow(trial: Trial) -> Command:
    mapping = mappings.vertices(trial.folder, path="people", kind="snapshot", columns=mappings.VERTEX_TYPES)
    (trial.folder / EXPECTED_WRITES).write_text(str(len(range(0, trial.workload.vertices, 100))))
    return [PROGRAM, "load", *mapping, "--report", REPORT, "--target", trial.target]


def _cocoindex(trial: Trial) -> Command:
    return [installed("cocoindex", _COCOINDEX) / "python", *script("cocoindex_update", trial.target, "people")[1:]]


def _by_import(trial: Trial) -> Command:
    """Into an embedded graph, out as files, and then into the store of a server that has yet to start."""
    (trial.folder / "conf").mkdir()
    (trial.folder / "server").mkdir()
    home = [f"NEO4J_HOME={trial.folder / 'server'}", f"NEO4J_CONF={trial.folder / 'conf'}"]
    steps: list[Command] = [
        STANDARD(trial),
        [PROGRAM, "export", "--format", "neo4j", "--out", "import", "--target", trial.target],
        ["cd", "import"],
        ["env", *home, *Neo4j.admin(), "database", "import", "full", "@import.args"],
    ]
    return ["sh", "-c", " && ".join(shlex.join(map(str, each)) for each in steps)]


def _read_imported(trial: Trial, part: str) -> Iterator[pa.Table]:
    folder = trial.folder / part
    shutil.copytree(trial.folder / "server", folder)
    with Neo4j(folder) as server:
        yield from _neo4j(server.url, CYPHER[part].format("toString"))


def _on_neo4j(title: str, prepare: Callable[[Trial], Command], vertices: int = ON_SERVERS, **more: Any) -> Contender:
    return Contender(title, prepare, _read_neo4j, vertices, **{"server": Neo4j, **more})


_LARGE = 3 * ON_SERVERS  # So that the start, ours or the JVM's, does not decide.
_VERTICES_ONLY: dict[str, Any] = {"unit": "rows", "parts": ["vertices"]}

CONTENDERS = {
    "into-neo4j": _on_neo4j("our load", STANDARD),
    "nodestream": _on_neo4j("nodestream", _nodestream, server=_WithApoc),
    "large-into-neo4j": _on_neo4j("our load over Bolt", STANDARD, _LARGE),
    "unwind": _on_neo4j("a hand-written UNWIND script", _unwind, _LARGE),
    "neo4j-admin": Contender("our load, export and import", _by_import, _read_imported, _LARGE),
    "changed-neo4j": _on_neo4j("our load", _changing(_follow), **_VERTICES_ONLY),
    "cocoindex": _on_neo4j("cocoindex", _changing(_cocoindex), **_VERTICES_ONLY),
}
