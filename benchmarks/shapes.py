"""Data of other shapes than two large, narrow files.

Each function fills a folder with data of the given size, runs any load that is not timed, and returns the timed one.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import yaml

Load = Callable[[Sequence[str]], None]  # Runs `graph-assets` with these arguments on the trial's graph.
LOAD = ("load", "-f", "pipeline.yaml")
_EXPORTED = ("vertex_item", "edge_link")
DIMENSIONS, TEXT_BYTES = 1536, 25_000


@dataclass(frozen=True)
class Job:
    answers: dict[str, list[Any]]  # By SQL query: the one row that the graph must give afterwards.
    arguments: Sequence[str] = LOAD
    files: dict[str, int] = field(default_factory=dict)  # Those that it must write, each with its number of rows.


Shape = Callable[[Path, int, Load], Job]


def _write(path: Path, columns: str, count: int) -> None:
    """A file of `count` rows. `columns` is SQL over their number, n."""
    path.parent.mkdir(exist_ok=True)
    options = {".csv": "FORMAT csv, HEADER", ".jsonl": "FORMAT json"}.get(path.suffix, "ROW_GROUP_SIZE_BYTES '64MB'")
    with duckdb.connect(config={"preserve_insertion_order": path.suffix != ".parquet"}) as database:
        database.execute(f"COPY (SELECT {columns} FROM range({count}) AS _(n)) TO ? ({options})", [str(path)])


def _pipeline(folder: Path, **structs: dict[str, Any]) -> None:
    (folder / "pipeline.yaml").write_text(yaml.safe_dump({"structs": structs}, sort_keys=False))


def _vertices(path: str, label: Any = "item", properties: Any = "*", **more: Any) -> dict[str, Any]:
    return {"path": path, "vertices": [{"label": label, "key": "id", "properties": properties}], **more}


def _edges(path: str, label: str = "link", ends: str = "item", **more: Any) -> dict[str, Any]:
    return {"path": path, "edges": [{"label": label, "from": {ends: "a"}, "to": {ends: "b"}}], **more}


def _small_files(folder: Path, count: int, header: str, row: Callable[[int], str]) -> None:
    """Files of ten rows each."""
    folder.mkdir(exist_ok=True)
    for file in range(count):
        rows = map(row, range(file * 10, file * 10 + 10))
        (folder / f"part-{file:05}.csv").write_text("\n".join([header, *rows, ""]))


def many_files(folder: Path, size: int, _: Load) -> Job:
    _small_files(folder / "items", size, "id,amount", lambda n: f"i{n},{n}")
    _pipeline(folder, items=_vertices("items", kind="inbox", columns={"amount": "int"}))
    return Job({"SELECT count(*), sum(amount) FROM item": [size * 10, sum(range(size * 10))]})


def many_labels(folder: Path, size: int, _: Load) -> Job:
    structs, names = {}, [f"p{each}" for each in range(9)]
    for label in range(size):
        rows = (",".join([str(n), *(f"{name}-{n}" for name in names)]) for n in range(10))
        (folder / f"v{label}.csv").write_text("\n".join([",".join(["id", *names]), *rows, ""]))
        (folder / f"e{label}.csv").write_text("a,b\n" + "".join(f"{n},{(n + 1) % 10}\n" for n in range(10)))
        structs[f"v{label}"] = _vertices(f"v{label}.csv", f"v{label}")
        structs[f"e{label}"] = _edges(f"e{label}.csv", f"e{label}", f"v{label}")
    _pipeline(folder, **structs)
    return Job({f"SELECT count(*) FROM {kind}{label}": [10] for kind in "ve" for label in range(size)})


def labels_from_a_column(folder: Path, size: int, _: Load) -> Job:
    properties = ", ".join(f"'p{each}-' || n AS p{each}" for each in range(9))
    _write(folder / "items.csv", f"n AS id, 'v' || n % {size} AS kind, {properties}", size * 10)
    _pipeline(folder, items=_vertices("items.csv", {"value": "kind"}))
    return Job({f"SELECT count(*) FROM v{label}": [10] for label in range(size)})


def trickle(folder: Path, size: int, load: Load) -> Job:
    """Thirty small files arrive for a large graph. Half of their vertices are in it already."""
    _write(folder / "items/first.csv", "'i' || n AS id, 1 AS amount", size)
    _write(folder / "links/first.csv", f"'i' || n AS a, 'i' || (n + 1) % {size} AS b", size)
    items = _vertices("items", kind="inbox", columns={"amount": "int"})
    _pipeline(folder, items=items, links=_edges("links", kind="inbox"))
    load(LOAD)
    _small_files(folder / "items", 15, "id,amount", lambda n: f"{'ij'[n % 2]}{n},2")
    _small_files(folder / "links", 15, "a,b", lambda n: f"i{n},i{n + 2}")
    vertices = [size + 75, size + 225]
    return Job({"SELECT count(*), sum(amount) FROM item": vertices, "SELECT count(*) FROM link": [size + 150]})


def standing_rejects(folder: Path, size: int, load: Load) -> Job:
    _write(folder / "items.csv", "'i' || n AS id, if(n < 10, '1', 'many') AS amount", size + 10)
    _pipeline(folder, items=_vertices("items.csv", columns={"amount": "int"}))
    load(LOAD)
    return Job({"SELECT count(*) FROM item": [10]})


def waiting_edges(folder: Path, size: int, load: Load) -> Job:
    _write(folder / "items.csv", "'i' || n AS id", 10)
    _small_files(folder / "links", size, "a,b", lambda n: f"i1,i{n}")
    _pipeline(folder, items=_vertices("items.csv"), links=_edges("links", kind="inbox", endpoints="wait"))
    load(LOAD)
    return Job({"SELECT count(*) FROM link": [10]})


@dataclass(frozen=True)
class LargeValues:
    """Vertices with one large value each."""

    value: str  # SQL over n.
    type: str
    length: int
    count: int  # At full scale.
    unit: str

    @property
    def works(self) -> dict[str, Shape]:
        return {"load": self.first_load, "property": self.one_more_property, "export": self.export, "show": self.show}

    def first_load(self, folder: Path, size: int, _: Load) -> Job:
        _write(folder / "items.parquet", f"'i' || n AS id, {self.value} AS body", size)
        _pipeline(folder, items=self._struct())
        return Job({"SELECT count(*), sum(len(body)) FROM item": [size, size * self.length]})

    def one_more_property(self, folder: Path, size: int, load: Load) -> Job:
        load(self.first_load(folder, size, load).arguments)
        _write(folder / "ranks.csv", "'i' || n AS id, 1 AS rank", size)
        _pipeline(folder, items=self._struct(), ranks=_vertices("ranks.csv", columns={"rank": "int"}))
        return Job({"SELECT sum(rank), sum(len(body)) FROM item": [size, size * self.length]})

    def export(self, folder: Path, size: int, load: Load) -> Job:
        load((job := self.first_load(folder, size, load)).arguments)
        return Job(
            job.answers, ("export", "--format", "parquet", "--out", "exported"), {"exported/vertex_item.parquet": size}
        )

    def show(self, folder: Path, size: int, load: Load) -> Job:
        load((job := self.first_load(folder, size, load)).arguments)
        return Job(job.answers, ("show", "--out", "graph.html"))

    def _struct(self) -> dict[str, Any]:
        return _vertices("items.parquet", columns={"body": self.type})


EMBEDDINGS = LargeValues(
    f"list_transform(range({DIMENSIONS}), lambda i: (hash(n * {DIMENSIONS} + i) % 1000000 / 1e6)::FLOAT)",
    f"vector({DIMENSIONS})",
    DIMENSIONS,
    150_000,
    f"embeddings of {DIMENSIONS:,} floats",
)
TEXTS = LargeValues(
    f"repeat(left(sha256(n::VARCHAR), 50), {TEXT_BYTES // 50})", "text", TEXT_BYTES, 90_000, "texts of 25 kB"
)


@dataclass(frozen=True)
class RewrittenFile:
    """The edges are in ten Parquet files, of which one gets 1,000 other weights."""

    as_delta: bool

    def __call__(self, folder: Path, size: int, load: Load) -> Job:
        import deltalake

        vertices, changed = max(size // 5, 10), min(1000, size // 10)
        _write(folder / "items.parquet", "'i' || n AS id", vertices)
        links = _edges("links", kind="snapshot")
        links["edges"][0]["properties"] = ["weight"]
        _pipeline(folder, items=_vertices("items.parquet"), links=links)

        def save(part: int, wrong: int) -> None:
            ends = f"'i' || n % {vertices} AS a, 'i' || (n * 7 + n // {vertices} + {part} * 5) % {vertices} AS b"
            columns = f"{ends}, {part} AS part, if(n < {wrong}, 0, 1) AS weight"
            if self.as_delta:
                rows = duckdb.sql(f"SELECT {columns} FROM range({size // 10}) AS _(n)").to_arrow_table()
                own = {"partition_by": ["part"], "predicate": f"part = {part}"}
                deltalake.write_deltalake(folder / "links", rows, mode="overwrite", **own)
            else:
                _write(folder / f"links/{part}.parquet", columns, size // 10)

        for part in range(10):
            save(part, changed * (part == 4))
        load(LOAD)
        save(4, 0)
        return Job({"SELECT count(*), sum(weight) FROM link": [size // 10 * 10] * 2})


@dataclass(frozen=True)
class Export:
    format: str

    def __call__(self, folder: Path, size: int, load: Load) -> Job:
        number, day = "(hash(n) % 1000000) / 100", "DATE '2000-01-01' + (hash(n + 1) % 9000)::INTEGER"
        _write(folder / "items.parquet", f"'i' || n AS id, {number} AS score, {day} AS day, 'Name ' || n AS name", size)
        _write(folder / "links.parquet", f"'i' || n AS a, 'i' || hash(n) % {size} AS b, {number} AS weight", size)
        links = _edges("links.parquet")
        links["edges"][0]["properties"] = ["weight"]
        _pipeline(folder, items=_vertices("items.parquet"), links=links)
        load(LOAD)
        files = [f"exported/{each}.{'csv' if self.format == 'neo4j' else self.format}" for each in _EXPORTED]
        return Job({}, ("export", "--format", self.format, "--out", "exported"), dict.fromkeys(files, size))


def many_json_keys(folder: Path, size: int, _: Load) -> Job:
    rows = (
        {"id": f"i{n}", "amount": n, **{f"k{(n * 5 + each) % 5000}": each for each in range(5)}} for n in range(size)
    )
    (folder / "items.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    _pipeline(folder, items=_vertices("items.jsonl", properties=["amount"], columns={"amount": "int"}))
    return Job({"SELECT count(*), sum(amount) FROM item": [size, sum(range(size))]})


def one_key(folder: Path, size: int, _: Load) -> Job:
    _write(folder / "items.csv", "'i' AS id, 't' || n AS seen, 'all|t' || n AS common", size)
    keys = "".join(f'schema.propertyKey("{name}").asText().valueSet().create();\n' for name in ("seen", "common"))
    label = 'schema.vertexLabel("item").useCustomizeStringId().properties("seen", "common").create();'
    (folder / "schema.groovy").write_text(keys + label)
    vertex = {"label": "item", "id": "id", "update_strategies": {"seen": "UNION", "common": "INTERSECTION"}}
    source = {"type": "file", "path": "items.csv", "list_format": {}}
    (folder / "struct.json").write_text(json.dumps({"vertices": [{**vertex, "input": source}]}))
    arguments = ("load", "-f", "struct.json", "-s", "schema.groovy")
    return Job({"SELECT len(seen), common FROM item": [size, ["all"]]}, arguments)


def overflowing_sums(folder: Path, size: int, _: Load) -> Job:
    """Each key has two rows, and the second one's sum does not fit."""
    _write(folder / "items.csv", "'i' || n // 2 AS id, 'name ' || n AS name, 100 AS amount", size)
    struct = _vertices("items.csv", columns={"amount": "int8"}, rules=[{"property": "name", "unique": True}])
    struct["vertices"][0]["merge"] = {"amount": "sum"}
    _pipeline(folder, items=struct)
    keys = (size + 1) // 2
    return Job({"SELECT count(*), sum(amount), count(DISTINCT name) FROM item": [keys, keys * 100, keys]})


def long_keys(folder: Path, size: int, _: Load) -> Job:
    """Keys of 128 bytes, so that five million are more than 500 MB."""
    key = "repeat(md5(({})::VARCHAR), 4)".format
    _write(folder / "items.parquet", f"{key('n')} AS id", size)
    _write(folder / "links.parquet", f"{key('n')} AS a, {key(f'hash(n) % {size}')} AS b", size)
    _pipeline(folder, items=_vertices("items.parquet"), links=_edges("links.parquet"))
    return Job({f"SELECT count(*) FROM {label}": [size] for label in ("item", "link")})
