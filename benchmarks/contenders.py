"""Everything that is timed: how to start it, and how to read back the graph that it made."""

import json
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

from benchmarks import mappings, shapes, streams
from benchmarks.mappings import EDGE, VERTEX
from benchmarks.workload import COLUMNS, EDGES_PER_VERTEX, Form, Workload
from graph_assets.plan.schema import Kind
from graph_assets.queries import ask_cypher
from graph_assets.tables.elements import KEY, SOURCE, TARGET
from graph_assets.targets import target_at
from tests.formats.release import FORMAT_1, program
from tests.servers.base import Server
from tests.servers.falkordb import FalkorDB
from tests.servers.hugegraph import HugeGraph, loader
from tests.servers.install import cached, maven, run
from tests.servers.kafka import Kafka
from tests.servers.neo4j import Neo4j

_PROGRAM = Path(sys.executable).with_name("graph-assets")
_BULK_LOADER = ("falkordb-bulk-loader==1.2.0",)
_NODESTREAM = ("nodestream==0.16.2", "nodestream-plugin-neo4j==0.16.0")
_APOC = ("org.neo4j.procedure:apoc-core:5.26.12", "org.neo4j.procedure:apoc-common:5.26.12")
_CYPHER = {
    "vertices": f"MATCH (n:{VERTEX}) RETURN n.id, n.age, n.score, {{}}(n.joined), n.name",
    "edges": f"MATCH (a)-[r:{EDGE}]->(b) RETURN a.id, b.id, r.weight, {{}}(r.since)",
}

EXPECTED_WRITES, REPORT = "expected-writes", "report.json"  # In a trial's folder, if it has a goal for `written`.
EXPECTED_ANSWERS = "expected-answers.json"  # There too: the `answers` of a shape's Job.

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


def _ours(mapping: Callable[[Path, Workload], list[str]]) -> Callable[[Trial], Command]:
    return lambda trial: [_PROGRAM, "load", *mapping(trial.folder, trial.workload), "--target", trial.target]


def _script(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, Path(__file__).with_name("peers") / f"{name}.py", *arguments]


def _copy(name: str) -> Callable[[Trial], Command]:
    return lambda trial: _script(name, trial.target, *trial.files)


def _again(trial: Trial) -> Command:
    command = _ours(mappings.hugegraph)(trial)
    run(*command, cwd=trial.folder)
    return command


def _released(trial: Trial) -> Command:
    return [*program(FORMAT_1), *_ours(mappings.hugegraph)(trial)[1:]]


def _following(changes: int) -> Callable[[Trial], Command]:
    """The second of two loads. The first has the edges in ten files, and `changes` wrong weights in one of them."""

    def prepare(trial: Trial) -> Command:
        files = trial.workload.cut("edges", trial.folder / "edges", 10)
        right, command = files[4].read_bytes(), _ours(partial(mappings.hugegraph, edges=files[4].parent))(trial)
        (trial.folder / "pipeline.yaml").write_text("defaults: {kind: snapshot}\n")
        wanted, lines = min(changes, right.count(b"\n") - 1), right.splitlines(keepends=True)
        for row in (1 + each * (len(lines) - 1) // wanted for each in range(wanted)):
            source, target, _, since = lines[row].split(b",")
            lines[row] = b",".join([source, target, b"-1", since])
        files[4].write_bytes(b"".join(lines))
        run(*command, cwd=trial.folder)
        if wanted:
            files[4].write_bytes(right)
        (trial.folder / EXPECTED_WRITES).write_text(str(wanted))
        return [*command, "--incremental-mode", "true", "--report", REPORT]

    return prepare


def _shaped(name: str, shape: shapes.Shape, size: int, unit: str) -> dict[str, Contender]:
    """The contender at its size, and at a tenth of it."""

    def prepare(trial: Trial) -> Command:
        def command(arguments: Sequence[str]) -> Command:
            return [_PROGRAM, *arguments, "--target", trial.target]

        def load(arguments: Sequence[str]) -> None:
            run(*command(arguments), cwd=trial.folder)

        job = shape(trial.folder, trial.workload.vertices, load)
        (trial.folder / EXPECTED_ANSWERS).write_text(json.dumps(job.answers))
        return command(job.arguments)

    return {
        name: Contender(name, prepare, None, size, unit=unit),
        f"{name}-tenth": Contender("a tenth of it", prepare, None, size // 10, unit=unit),
    }


def _events(title: str, per_row: int, *, ours: bool = True) -> Contender:
    def prepare(trial: Trial) -> Command:
        events = trial.workload.vertices
        streams.send_events(trial.source, events, rows := max(events // per_row, 1))
        if not ours:
            return _script("bare_consumer", trial.source, streams.TOPIC)
        answers = streams.follow_events(trial.folder, trial.source, events, rows)
        (trial.folder / EXPECTED_ANSWERS).write_text(json.dumps(answers))
        return [_PROGRAM, *shapes.LOAD, "--target", trial.target]

    return Contender(title, prepare, None, per_row * 100_000, unit=f"events, {per_row} for each row", source=Kafka)


def _exporting(format: str) -> Callable[[Trial], Command]:
    def prepare(trial: Trial) -> Command:
        _again(trial)
        return [_PROGRAM, "export", "--format", format, "--out", "exported", "--target", trial.target]

    return prepare


def _empty_job(trial: Trial) -> Command:
    return _script("empty_job", Path(os.environ["GRAPH_ASSETS_HOME"]) / "dagster")


def _hugegraph_loader(trial: Trial) -> Command:
    url = urlsplit(trial.target)
    server = ["-h", str(url.hostname), "-p", str(url.port), "-g", url.path.strip("/")]
    return [*loader(), *mappings.hugegraph(trial.folder, trial.workload), *server]


def _installed(name: str, packages: Sequence[str]) -> Path:
    """The folder of programs of an environment that has these packages."""

    def install(folder: Path) -> None:
        uv = (sys.executable, "-m", "uv")
        run(*uv, "venv", "--python", sys.executable, folder)
        run(*uv, "pip", "install", "--compile-bytecode", "--python", folder, *packages)

    return cached(name, packages, install) / "bin"


def _nodestream(trial: Trial) -> Command:
    _constrain(trial)
    installed = _installed("nodestream", _NODESTREAM) / "nodestream"
    return [installed, *mappings.nodestream(trial.folder, trial.workload, trial.target)]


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


class _InMemory(FalkorDB):
    durable = False


def _bulk_loader(trial: Trial) -> Command:
    """With the types given in the headers, which spares it guessing them."""
    headers = ("id:ID,age:INT,score:DOUBLE,joined:STRING,name:STRING", ":START_ID,:END_ID,weight:DOUBLE,since:STRING")
    for path, header in zip(trial.files, headers, strict=True):
        (trial.folder / path.name).write_text(f"{header}\n{path.read_text().partition(chr(10))[2]}")
    server, _, graph = trial.target.replace("falkordb", "redis", 1).rpartition("/")
    vertices, edges = (path.name for path in trial.files)
    installed = _installed("falkordb-bulk-loader", _BULK_LOADER) / "falkordb-bulk-insert"
    return [installed, graph, "-u", server, "--enforce-schema", "-N", VERTEX, vertices, "-R", EDGE, edges]


def _read_falkordb(trial: Trial, part: str) -> Iterator[pa.Table]:
    with ask_cypher(target_at(trial.target), _CYPHER[part].format("toString"), {}) as answer:
        yield pa.table({str(index): list(column) for index, column in enumerate(zip(*answer.rows, strict=True))})


def _asking(*question: str, asked: bool = False) -> Callable[[Trial], Command]:
    def prepare(trial: Trial) -> Command:
        command: Command = [_PROGRAM, "query", *question, "--json", "--target", trial.target]
        _again(trial)
        if asked:
            run(*command)
        return command

    return prepare


def _paths_from_all(trial: Trial, count: int) -> bool:
    return count == trial.workload.vertices * EDGES_PER_VERTEX**2


def _paths_from_one(trial: Trial, count: int) -> bool:
    return count == EDGES_PER_VERTEX**2


def _all_edges(trial: Trial, count: int) -> bool:
    return count == trial.workload.vertices * EDGES_PER_VERTEX


def _some_edges(trial: Trial, count: int) -> bool:
    return count <= trial.workload.vertices * EDGES_PER_VERTEX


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
_HOPS = f"-[:{EDGE}]->()-[:{EDGE}]->() RETURN count(*)"
_FROM_ONE = ("--cypher", f"MATCH (:{VERTEX} {{id: 'p3'}}){_HOPS}")
_FROM_ALL = ("--cypher", f"MATCH (:{VERTEX}){_HOPS}")
_COUNT = f"SELECT count(*) FROM {EDGE}"

CONTENDERS = {
    "standard": Contender("our standard load", _STANDARD, _read_target),
    "ladybug": Contender("Ladybug's COPY", _copy("ladybug_copy"), _read_ladybug),
    "duckdb": Contender("a bare DuckDB COPY", _copy("duckdb_copy"), _read_duckdb),
    "tenfold": Contender("ten times the data", _STANDARD, _read_target, 10_000_000),
    "again": Contender("a second load", _again, _read_target),
    "released": Contender(f"the release {FORMAT_1}, which keeps no rows", _released, _read_target),
    "changed": Contender("1,000 changed edges", _following(1000), _read_target),
    "changed-tenfold": Contender("that change in ten times the data", _following(1000), _read_target, 10_000_000),
    "unchanged": Contender("a run with nothing new", _following(0), _read_target),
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
    "into-falkordb": Contender("our load", _STANDARD, _read_falkordb, _ON_SERVERS, _InMemory),
    "bulk-loader": Contender("falkordb-bulk-loader", _bulk_loader, _read_falkordb, _ON_SERVERS, _InMemory),
    "hops": Contender("two hops from one vertex", _asking(*_FROM_ONE), None, answer=_paths_from_one),
    "all-hops": Contender("two hops from all", _asking(*_FROM_ALL), None, answer=_paths_from_all),
    "all-hops-again": Contender("the same again", _asking(*_FROM_ALL, asked=True), None, answer=_paths_from_all),
    "idle-count": Contender("a count on the idle graph", _asking(_COUNT), None, 10_000_000, answer=_all_edges),
    "busy-count": Contender(
        "a count during the load",
        lambda trial: [_PROGRAM, "query", _COUNT, "--json", "--target", trial.target],
        _read_target,
        10_000_000,
        answer=_some_edges,
        beside=_STANDARD,
    ),
    **_shaped("files", shapes.many_files, 1000, "files of ten rows"),
    **_shaped("labels", shapes.many_labels, 100, "labels of each kind"),
    **_shaped("column-labels", shapes.labels_from_a_column, 100, "labels"),
    **_shaped("trickle", shapes.trickle, 5_000_000, "vertices, and as many edges"),
    **_shaped("rejects", shapes.standing_rejects, 1_000_000, "rejected rows"),
    **_shaped("waiting", shapes.waiting_edges, 150, "files"),
    **_shaped("json-keys", shapes.many_json_keys, 200_000, "rows"),
    **_shaped("one-key", shapes.one_key, 30_000, "rows"),
    **_shaped("overflow", shapes.overflowing_sums, 20_000, "rows"),
    **_shaped("long-keys", shapes.long_keys, 5_000_000, "keys of 128 bytes, and as many edges"),
    **{
        name: contender
        for kind, values in (("embeddings", shapes.EMBEDDINGS), ("texts", shapes.TEXTS))
        for work, shape in values.works.items()
        for name, contender in _shaped(f"{kind}-{work}", shape, values.count, values.unit).items()
    },
    **_shaped("delta", shapes.RewrittenFile(as_delta=True), 5_000_000, "edges"),
    **_shaped("the same in plain files", shapes.RewrittenFile(as_delta=False), 5_000_000, "edges"),
    "debezium": _events("a tenth of the events", 10),
    "debezium-tenfold": _events("ten times the events", 100),
    "bare-consumer": _events("a consumer that only parses them", 10, ours=False),
    "export-neo4j": Contender("the export for Neo4j", _exporting("neo4j"), _read_target),
    "export-parquet": Contender("the Parquet export", _exporting("parquet"), _read_target),
    "smallest": Contender("the smallest load", _STANDARD, _read_target, 0),
    "empty-job": Contender("an empty Dagster job", _empty_job, None, 0),
}
