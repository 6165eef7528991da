"""Everything that is timed: how to start it, and how to read back the graph that it made."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import duckdb
import psycopg
import pyarrow as pa

from benchmarks import mappings, neo4j_contenders, shapes, streams
from benchmarks.mappings import EDGE, VERTEX
from benchmarks.trial import (
    CYPHER,
    EXPECTED_ANSWERS,
    EXPECTED_FILES,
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
    ours,
    read_target,
    script,
)
from benchmarks.workload import COLUMNS, EDGES_PER_VERTEX, Form
from graph_assets.queries import ask_cypher
from graph_assets.targets import target_at
from tests.formats.release import FORMAT_1, program
from tests.servers.falkordb import FalkorDB
from tests.servers.hugegraph import HugeGraph, loader
from tests.servers.install import run
from tests.servers.kafka import Kafka
from tests.servers.postgres import Postgres

_BULK_LOADER = ("falkordb-bulk-loader==1.2.0",)


def _again(trial: Trial) -> Command:
    command = ours(mappings.hugegraph)(trial)
    run(*command, cwd=trial.folder)
    return command


def _released(trial: Trial) -> Command:
    return [*program(FORMAT_1), *ours(mappings.hugegraph)(trial)[1:]]


def _following(changes: int) -> Callable[[Trial], Command]:
    """The second of two loads. The first has the edges in ten files, and `changes` wrong weights in one of them."""

    def prepare(trial: Trial) -> Command:
        files = trial.workload.cut("edges", trial.folder / "edges", 10)
        right, command = files[4].read_bytes(), ours(partial(mappings.hugegraph, edges=files[4].parent))(trial)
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


def _shaped(title: str, shape: shapes.Shape, size: int, unit: str) -> Contender:
    def prepare(trial: Trial) -> Command:
        def command(arguments: Sequence[str]) -> Command:
            return [PROGRAM, *arguments, "--target", trial.target]

        def load(arguments: Sequence[str]) -> None:
            run(*command(arguments), cwd=trial.folder)

        job = shape(trial.folder, trial.workload.vertices, load)
        (trial.folder / EXPECTED_ANSWERS).write_text(json.dumps(job.answers))
        (trial.folder / EXPECTED_FILES).write_text(json.dumps(job.files))
        return command(job.arguments)

    return Contender(title, prepare, None, size, unit=unit)


def _events(title: str, per_row: int, *, bare: bool = False) -> Contender:
    def prepare(trial: Trial) -> Command:
        events = trial.workload.vertices
        streams.send_events(trial.source, events, rows := max(events // per_row, 1))
        if bare:
            return script("bare_consumer", trial.source, streams.TOPIC)
        answers = streams.follow_events(trial.folder, trial.source, events, rows)
        (trial.folder / EXPECTED_ANSWERS).write_text(json.dumps(answers))
        return [PROGRAM, *shapes.LOAD, "--target", trial.target]

    return Contender(
        title, prepare, None, max(per_row, 10) * 100_000, unit=f"events, {per_row} for each row", source=Kafka
    )


def _from_postgres(trial: Trial) -> Command:
    types = ", ".join(f"{name} {of.replace('DOUBLE', 'float8')}" for name, of in COLUMNS["vertices"].items())
    with psycopg.connect(trial.source.replace("+psycopg", ""), autocommit=True) as database:
        database.execute(f"CREATE TABLE people (number serial, {types})")
        with (
            trial.workload.file("vertices").open("rb") as file,
            database.cursor().copy(f"COPY people ({', '.join(COLUMNS['vertices'])}) FROM STDIN CSV HEADER") as copy,
        ):
            shutil.copyfileobj(file, copy)
        database.execute("ALTER TABLE people ADD PRIMARY KEY (number)")
        database.execute("VACUUM ANALYZE people")
    mapping = mappings.vertices(trial.folder, url=trial.source, table="people")
    return [PROGRAM, "load", *mapping, "--target", trial.target]


def _from_csv(trial: Trial) -> Command:
    mapping = mappings.vertices(trial.folder, path=str(trial.workload.file("vertices")), columns=mappings.VERTEX_TYPES)
    return [PROGRAM, "load", *mapping, "--target", trial.target]


def _empty_job(trial: Trial) -> Command:
    return script("empty_job", Path(os.environ["GRAPH_ASSETS_HOME"]) / "dagster")


def _hugegraph_loader(trial: Trial) -> Command:
    url = urlsplit(trial.target)
    server = ["-h", str(url.hostname), "-p", str(url.port), "-g", url.path.strip("/")]
    return [*loader(), *mappings.hugegraph(trial.folder, trial.workload), *server]


class _InMemory(FalkorDB):
    durable = False


def _bulk_loader(trial: Trial) -> Command:
    """With the types given in the headers, which spares it guessing them."""
    headers = ("id:ID,age:INT,score:DOUBLE,joined:STRING,name:STRING", ":START_ID,:END_ID,weight:DOUBLE,since:STRING")
    for path, header in zip(trial.files, headers, strict=True):
        (trial.folder / path.name).write_text(f"{header}\n{path.read_text().partition(chr(10))[2]}")
    server, _, graph = trial.target.replace("falkordb", "redis", 1).rpartition("/")
    vertices, edges = (path.name for path in trial.files)
    program_path = installed("falkordb-bulk-loader", _BULK_LOADER) / "falkordb-bulk-insert"
    return [program_path, graph, "-u", server, "--enforce-schema", "-N", VERTEX, vertices, "-R", EDGE, edges]


def _read_falkordb(trial: Trial, part: str) -> Iterator[pa.Table]:
    with ask_cypher(target_at(trial.target), CYPHER[part].format("toString"), {}) as answer:
        yield pa.table({str(index): list(column) for index, column in enumerate(zip(*answer.rows, strict=True))})


def _asking(*question: str, asked: bool = False) -> Callable[[Trial], Command]:
    def prepare(trial: Trial) -> Command:
        command: Command = [PROGRAM, "query", *question, "--json", "--target", trial.target]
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


def _read_duckdb(trial: Trial, part: str) -> Iterator[pa.Table]:
    with duckdb.connect(trial.target, read_only=True) as database:
        yield from map(pa.table, database.table(part).to_arrow_reader())


def _read_ladybug(trial: Trial, part: str) -> Iterator[pa.Table]:
    import ladybug

    with ladybug.Database(trial.target, read_only=True) as database, ladybug.Connection(database) as connection:
        result = connection.execute(CYPHER[part].format(""))
        assert isinstance(result, ladybug.QueryResult)
        yield result.get_as_arrow(100_000)


def _in_form(title: str, form: Form) -> Contender:
    return Contender(title, ours(partial(mappings.hugegraph, form=form)), read_target)


_HOPS = f"-[:{EDGE}]->()-[:{EDGE}]->() RETURN count(*)"
_FROM_ONE = ("--cypher", f"MATCH (:{VERTEX} {{id: 'p3'}}){_HOPS}")
_FROM_ALL = ("--cypher", f"MATCH (:{VERTEX}){_HOPS}")
_AS_MANY = "vertices, and as many edges"
_TABLE: dict[str, Any] = {"vertices": 5_000_000, "unit": "rows", "parts": ["vertices"]}
_COUNT = f"SELECT count(*) FROM {EDGE}"

CONTENDERS = {
    "standard": Contender("our standard load", STANDARD, read_target),
    "ladybug": Contender("Ladybug's COPY", copy_script("ladybug_copy"), _read_ladybug),
    "duckdb": Contender("a bare DuckDB COPY", copy_script("duckdb_copy"), _read_duckdb),
    "tenfold": Contender("ten times the data", STANDARD, read_target, 10_000_000),
    "again": Contender("a second load", _again, read_target),
    "released": Contender(f"the release {FORMAT_1}, which keeps no rows", _released, read_target),
    "changed": Contender("1,000 changed edges", _following(1000), read_target),
    "changed-tenfold": Contender("that change in ten times the data", _following(1000), read_target, 10_000_000),
    "unchanged": Contender("a run with nothing new", _following(0), read_target),
    "spoiled": _in_form("1% bad rows", Form.SPOILED),
    "gzip": _in_form("gzip", Form.GZIP),
    "jsonl": _in_form("JSON Lines", Form.JSON_LINES),
    "ultipa": Contender("the Ultipa dialect", ours(mappings.ultipa), read_target),
    "datax": Contender("the DataX dialect", ours(mappings.datax), read_target),
    "native": Contender("the plain native form", ours(mappings.native), read_target),
    "expressions": Contender("expressions", ours(partial(mappings.native, computed=True)), read_target),
    "native-jsonl": Contender("flat JSON Lines", ours(partial(mappings.native, form=Form.JSON_LINES)), read_target),
    "nested": Contender("nested JSON", ours(partial(mappings.native, form=Form.NESTED)), read_target),
    "into-hugegraph": Contender("our load", STANDARD, read_target, ON_SERVERS, HugeGraph),
    "hugegraph-loader": Contender("hugegraph-loader", _hugegraph_loader, read_target, ON_SERVERS, HugeGraph),
    **neo4j_contenders.CONTENDERS,
    "into-falkordb": Contender("our load", STANDARD, _read_falkordb, ON_SERVERS, _InMemory),
    "bulk-loader": Contender("falkordb-bulk-loader", _bulk_loader, _read_falkordb, ON_SERVERS, _InMemory),
    "hops": Contender("two hops from one vertex", _asking(*_FROM_ONE), None, answer=_paths_from_one),
    "all-hops": Contender("two hops from all", _asking(*_FROM_ALL), None, answer=_paths_from_all),
    "all-hops-again": Contender("the same again", _asking(*_FROM_ALL, asked=True), None, answer=_paths_from_all),
    "idle-count": Contender("a count on the idle graph", _asking(_COUNT), None, 10_000_000, answer=_all_edges),
    "busy-count": Contender(
        "a count during the load",
        lambda trial: [PROGRAM, "query", _COUNT, "--json", "--target", trial.target],
        read_target,
        10_000_000,
        answer=_some_edges,
        beside=STANDARD,
    ),
    "files": _shaped("files", shapes.many_files, 1000, "files of ten rows"),
    "labels": _shaped("labels", shapes.many_labels, 100, "labels of each kind"),
    "column-labels": _shaped("column-labels", shapes.labels_from_a_column, 100, "labels"),
    "trickle": _shaped("trickle", shapes.trickle, 5_000_000, _AS_MANY),
    "rejects": _shaped("rejects", shapes.standing_rejects, 1_000_000, "rejected rows"),
    "waiting": _shaped("waiting", shapes.waiting_edges, 150, "files"),
    "json-keys": _shaped("json-keys", shapes.many_json_keys, 200_000, "rows"),
    "one-key": _shaped("one-key", shapes.one_key, 30_000, "rows"),
    "overflow": _shaped("overflow", shapes.overflowing_sums, 20_000, "rows"),
    "long-keys": _shaped("long-keys", shapes.long_keys, 5_000_000, "keys of 128 bytes, and as many edges"),
    **{
        f"{kind}-{work}": _shaped(f"{kind}-{work}", shape, values.count, values.unit)
        for kind, values in (("embeddings", shapes.EMBEDDINGS), ("texts", shapes.TEXTS))
        for work, shape in values.works.items()
    },
    "delta": _shaped("delta", shapes.RewrittenFile(as_delta=True), 5_000_000, "edges"),
    "plain-files": _shaped("the same in plain files", shapes.RewrittenFile(as_delta=False), 5_000_000, "edges"),
    "debezium": _events("a tenth of the events", 10),
    "debezium-tenfold": _events("ten times the events", 100),
    "debezium-distinct": _events("distinct events", 1),
    "bare-consumer": _events("a consumer that only parses them", 10, bare=True),
    "postgres": Contender("our load", _from_postgres, read_target, source=Postgres, **_TABLE),
    "table-as-csv": Contender("the same rows from CSV", _from_csv, read_target, **_TABLE),
    **{
        f"export-{format}": _shaped(f"the {name} export", shapes.Export(format), 5_000_000, _AS_MANY)
        for format, name in (("neo4j", "Neo4j"), ("parquet", "Parquet"))
    },
    "smallest": Contender("the smallest load", STANDARD, read_target, 0),
    "empty-job": Contender("an empty Dagster job", _empty_job, None, 0),
}
CONTENDERS |= {
    f"{name}-tenth": replace(each, title="a tenth of it", vertices=each.vertices // 10)
    for name, each in CONTENDERS.items()
}
