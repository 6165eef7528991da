"""Everything that is timed: how to start it, and how to read back the graph that it made."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import neo4j
import pyarrow as pa

from benchmarks import mappings
from benchmarks.mappings import EDGE, VERTEX
from benchmarks.workload import COLUMNS, Form, Workload
from graph_assets.plan.schema import Kind
from graph_assets.tables.elements import KEY, SOURCE, TARGET
from graph_assets.targets import target_at
from tests.servers.base import Server
from tests.servers.hugegraph import HugeGraph, loader
from tests.servers.install import cached, maven, run
from tests.servers.neo4j import Neo4j

_NODESTREAM = ("nodestream==0.16.2", "nodestream-plugin-neo4j==0.16.0")
_APOC = ("org.neo4j.procedure:apoc-core:5.26.12", "org.neo4j.procedure:apoc-common:5.26.12")
_CYPHER = {
    "vertices": f"MATCH (n:{VERTEX}) RETURN n.id, n.age, n.score, {{}}(n.joined), n.name",
    "edges": f"MATCH (a)-[r:{EDGE}]->(b) RETURN a.id, b.id, r.weight, {{}}(r.since)",
}

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Trial:
    """One run of one contender."""

    folder: Path  # Empty, and the working directory.
    workload: Workload
    target: str  # A fresh server's URL, or a path in the folder.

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


def _ours(mapping: Callable[[Path, Workload], list[str]]) -> Callable[[Trial], Command]:
    program = Path(sys.executable).with_name("graph-assets")
    return lambda trial: [program, "load", *mapping(trial.folder, trial.workload), "--target", trial.target]


def _script(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, Path(__file__).with_name("peers") / f"{name}.py", *arguments]


def _copy(name: str) -> Callable[[Trial], Command]:
    return lambda trial: _script(name, trial.target, *trial.files)


def _again(trial: Trial) -> Command:
    command = _ours(mappings.hugegraph)(trial)
    run(*command, cwd=trial.folder)
    return command


def _empty_job(trial: Trial) -> Command:
    return _script("empty_job", Path(os.environ["GRAPH_ASSETS_HOME"]) / "dagster")


def _hugegraph_loader(trial: Trial) -> Command:
    url = urlsplit(trial.target)
    server = ["-h", str(url.hostname), "-p", str(url.port), "-g", url.path.strip("/")]
    return [*loader(), *mappings.hugegraph(trial.folder, trial.workload), *server]


def _nodestream(trial: Trial) -> Command:
    def install(folder: Path) -> None:
        uv = (sys.executable, "-m", "uv")
        run(*uv, "venv", "--python", sys.executable, folder)
        run(*uv, "pip", "install", "--compile-bytecode", "--python", folder, *_NODESTREAM)

    _constrain(trial)
    program = cached("nodestream", _NODESTREAM, install) / "bin/nodestream"
    return [program, *mappings.nodestream(trial.folder, trial.workload, trial.target)]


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
    return _copy("neo4j_unwind")(trial)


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
    return _neo4j(trial.target, _CYPHER[part].format("toString"))


def _read_target(trial: Trial, part: str) -> Iterator[pa.Table]:
    own = {"id": KEY, "source": SOURCE, "target": TARGET}
    with target_at(trial.target).open(create=False) as graph:
        if label := graph.schema().label(*((Kind.VERTEX, VERTEX) if part == "vertices" else (Kind.EDGE, EDGE))):
            for table in graph.scan(label):
                yield table.select([own.get(name, name) for name in COLUMNS[part]])


def _read_duckdb(trial: Trial, part: str) -> Iterator[pa.Table]:
    with duckdb.connect(trial.target, read_only=True) as database:
        yield from map(pa.table, database.table(part).to_arrow_reader())


def _read_ladybug(trial: Trial, part: str) -> Iterator[pa.Table]:
    import ladybug

    with ladybug.Database(trial.target, read_only=True) as database, ladybug.Connection(database) as connection:
        result = connection.execute(_CYPHER[part].format(""))
        assert isinstance(result, ladybug.QueryResult)
        yield result.get_as_arrow(100_000)


def _in_form(title: str, form: Form) -> Contender:
    return Contender(title, _ours(partial(mappings.hugegraph, form=form)), _read_target)


_STANDARD = _ours(mappings.hugegraph)
_ON_SERVERS = 100_000

CONTENDERS = {
    "standard": Contender("our standard load", _STANDARD, _read_target),
    "ladybug": Contender("Ladybug's COPY", _copy("ladybug_copy"), _read_ladybug),
    "duckdb": Contender("a bare DuckDB COPY", _copy("duckdb_copy"), _read_duckdb),
    "tenfold": Contender("ten times the data", _STANDARD, _read_target, 10_000_000),
    "again": Contender("a second load", _again, _read_target),
    "spoiled": _in_form("1% bad rows", Form.SPOILED),
    "gzip": _in_form("gzip", Form.GZIP),
    "jsonl": _in_form("JSON Lines", Form.JSON_LINES),
    "ultipa": Contender("the Ultipa dialect", _ours(mappings.ultipa), _read_target),
    "datax": Contender("the DataX dialect", _ours(mappings.datax), _read_target),
    "native": Contender("the plain native form", _ours(mappings.native), _read_target),
    "expressions": Contender("expressions", _ours(partial(mappings.native, computed=True)), _read_target),
    "native-jsonl": Contender("flat JSON Lines", _ours(partial(mappings.native, form=Form.JSON_LINES)), _read_target),
    "nested": Contender("nested JSON", _ours(partial(mappings.native, form=Form.NESTED)), _read_target),
    "into-hugegraph": Contender("our load", _STANDARD, _read_target, _ON_SERVERS, HugeGraph),
    "hugegraph-loader": Contender("hugegraph-loader", _hugegraph_loader, _read_target, _ON_SERVERS, HugeGraph),
    "into-neo4j": Contender("our load", _STANDARD, _read_neo4j, _ON_SERVERS, Neo4j),
    "nodestream": Contender("nodestream", _nodestream, _read_neo4j, _ON_SERVERS, _WithApoc),
    "unwind": Contender("a hand-written UNWIND script", _unwind, _read_neo4j, _ON_SERVERS, Neo4j),
    "smallest": Contender("the smallest load", _STANDARD, _read_target, 0),
    "empty-job": Contender("an empty Dagster job", _empty_job, None, 0),
}
