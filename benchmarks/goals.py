"""The rows of the table: who is compared with whom, and what we mean to reach."""

from dataclasses import dataclass, replace
from math import inf

GIGABYTE = 10**9


@dataclass(frozen=True)
class Usage:
    wall: float  # Seconds.
    cpu: float
    memory: float  # Peak bytes.
    stored: float = 0  # Bytes of an embedded graph afterwards.

    def less(self, start: "Usage | None") -> "Usage":
        return replace(self, wall=self.wall - start.wall, cpu=self.cpu - start.cpu) if start else self


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    time: float | None = None  # The most of the peer's wall time that ours may take, as a factor.
    cpu: float | None = None
    gigabytes: float | None = None
    seconds_more: float | None = None
    memory: float | None = None  # Of the peer's, as a factor. So is the next.
    stored: float | None = None
    by_rate: bool = False  # The goal is told as a rate.
    less: str | None = None  # A contender whose time is taken off both sides: the start.

    @property
    def goal(self) -> str:
        parts = [
            self.time and (f"≥ {1 / self.time:.1f}x its rate" if self.by_rate else f"≤ {self.time:.3g}x its time"),
            self.cpu and f"≤ {self.cpu:.2f}x its CPU",
            self.memory and f"≤ {self.memory:g}x its memory",
            self.stored and f"≤ {self.stored:g}x its stored size",
            self.gigabytes and f"< {self.gigabytes:g} GB",
            self.seconds_more and f"{'plus' if self.time else '≤'} {self.seconds_more:g} s{' more' * (not self.time)}",
        ]
        return ", ".join(str(part) for part in parts if part)

    def allowed(self, peer: Usage) -> float:
        """The longest wall time that meets the goal."""
        return peer.wall * (self.time or 1) + (self.seconds_more or 0)

    def misses(self, ours: Usage, peer: Usage) -> list[str]:
        failed = {
            "time": (self.time or self.seconds_more) and ours.wall > self.allowed(peer),
            "CPU": self.cpu and ours.cpu > peer.cpu * self.cpu,
            "memory": ours.memory >= min((self.gigabytes or inf) * GIGABYTE, (self.memory or inf) * peer.memory),
            "stored size": self.stored and ours.stored > peer.stored * self.stored,
        }
        return [name for name, missed in failed.items() if missed]


def _shape(name: str, work: str, time: float, gigabytes: float | None = None, peer: str = "smallest") -> dict[str, Row]:
    """The second row shows whether the time grows faster than the data."""
    return {
        name: Row(work, name, peer, time=time, gigabytes=gigabytes),
        f"{name}-growth": Row(f"{work}: growth", name, f"{name}-tenth", time=_LINEAR),
    }


_LINEAR = 12  # The most that ten times the data may cost.
_WORKS = {"load": "a first load", "property": "one more property", "export": "`export`", "show": "`show`"}

ROWS = {
    "ladybug": Row("Embedded", "standard", "ladybug", time=0.65, gigabytes=1.2),
    "duckdb": Row("Embedded", "standard", "duckdb", time=2, gigabytes=1.5),
    "tenfold": Row("Ten times the data", "tenfold", "standard", time=12, gigabytes=2),
    "released": Row("A first load, with following", "standard", "released", time=1.15, gigabytes=1.2),
    "changed": Row("1,000 edges changed in one of ten files, start aside", "changed", "standard", 0.4, less="smallest"),
    "changed-tenfold": Row("That in ten times the data", "changed-tenfold", "changed", time=12, gigabytes=2),
    "unchanged": Row("Nothing changed", "unchanged", "smallest", time=1.2),
    "again": Row("Every key exists", "again", "standard", time=1.5),
    "spoiled": Row("1% of rows bad", "spoiled", "standard", time=1.5),
    "gzip": Row("gzip", "gzip", "standard", time=1.5),
    "jsonl": Row("JSON Lines", "jsonl", "standard", time=1.5),
    "ultipa": Row("Ultipa dialect", "ultipa", "standard", time=1.5),
    "datax": Row("DataX dialect", "datax", "standard", time=1.5),
    "native": Row("Native mapping", "native", "standard", time=1),
    "expressions": Row("An expression on every property", "expressions", "standard", time=1.3),
    "nested": Row("Nested JSON with `each`", "nested", "native-jsonl", time=1.5),
    "hugegraph": Row("HugeGraph server", "into-hugegraph", "hugegraph-loader", time=1 / 1.5, cpu=1 / 3, by_rate=True),
    "nodestream": Row("Neo4j", "into-neo4j", "nodestream", time=1 / 3, by_rate=True),
    "unwind": Row("Neo4j", "large-into-neo4j", "unwind", time=1),
    "neo4j-admin": Row("Neo4j through `neo4j-admin`", "neo4j-admin", "large-into-neo4j", time=1),
    "cocoindex": Row("A hundredth of the rows changed, into Neo4j", "changed-neo4j", "cocoindex", 1 / 3, by_rate=True),
    "falkordb": Row("FalkorDB", "into-falkordb", "bulk-loader", time=3),
    "hops": Row("Cypher: two hops from one vertex", "hops", "standard", time=1 / 3, gigabytes=1.5),
    "all-hops": Row("Cypher: two hops from every vertex", "all-hops", "standard", time=1 / 3, gigabytes=1.5),
    "all-hops-again": Row("The same query again", "all-hops-again", "standard", time=1 / 3, gigabytes=1.5),
    "reading": Row("The slowest count during a load", "busy-count", "idle-count", time=3, seconds_more=2),
    **_shape("files", "Small files", 2),
    **_shape("labels", "Many labels, of ten rows each", 5),
    **_shape("column-labels", "Labels from a column", 5),
    **_shape("trickle", "300 rows in 30 files, into a large graph", 2),
    **_shape("rejects", "Nothing new, beside rejected rows", 1.5, 0.5),
    **_shape("waiting", "Nothing new, beside waiting edges", 1.5, 0.5),
    **_shape("json-keys", "JSON with 5,000 keys, two of them mapped", 2),
    **_shape("one-key", "One key under UNION and INTERSECTION", 2),
    **_shape("overflow", "Overflowing sums and a `unique` rule", 2),
    "long-keys": Row("Edges onto long keys", "long-keys", "long-keys-tenth", time=_LINEAR, gigabytes=2),
    **{
        (name := f"{kind}-{work}"): Row(f"Large values: {title}", name, f"{name}-tenth", time=_LINEAR, gigabytes=1.2)
        for kind in ("embeddings", "texts")
        for work, title in _WORKS.items()
    },
    "delta": Row("A Delta table after one of ten files was rewritten", "delta", "plain-files", time=1),
    "debezium": Row("Debezium's events from a broker", "debezium", "bare-consumer", time=3, gigabytes=1),
    "debezium-distinct": Row("Those events, each for another row", "debezium-distinct", "bare-consumer", gigabytes=2),
    "debezium-tenfold": Row(
        "More events over the same rows", "debezium-tenfold", "debezium", _LINEAR, memory=1.1, stored=1.5
    ),
    **_shape("export-neo4j", "`export --format neo4j`", 1.5, peer="export-parquet"),
    **_shape("postgres", "From PostgreSQL", 1.5, peer="table-as-csv"),
    "smallest": Row("The smallest load", "smallest", "empty-job", seconds_more=1),
}
