"""The benchmark's shapes give the right graph, and the shortcuts for them change no result. Nothing here is timed."""

import json
from pathlib import Path

import pytest
import yaml

from benchmarks import shapes
from graph_assets.loading.failures import files
from graph_assets.loading.resolve.strategies import Items
from graph_assets.plan.mapping import Strategy
from graph_assets.plan.schema import Cardinality, Scalar, Type
from graph_assets.queries import ask_sql
from graph_assets.targets import target_at
from graph_assets.targets.embedded.graph import EmbeddedGraph
from tests.support import cli, export, load, write

pytestmark = pytest.mark.usefixtures("workdir")
ARGS = ("-f", "pipeline.yaml", "--target", "graph")


def answer(sql):
    with ask_sql(target_at("graph"), sql, {}) as relation:
        return [list(row) for row in relation.fetchall()]


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        (shapes.many_files, 12),
        (shapes.many_labels, 2),
        (shapes.labels_from_a_column, 3),
        (shapes.trickle, 200),
        (shapes.waiting_edges, 3),
        (shapes.many_json_keys, 2000),
        (shapes.one_key, 300),
        (shapes.overflowing_sums, 600),
        (shapes.long_keys, 50),
        (shapes.RewrittenFile(as_delta=True), 500),
        (shapes.EMBEDDINGS.one_more_property, 20),
    ],
    ids=lambda each: getattr(each, "__name__", str(each)),
)
def test_each_shape_gives_its_graph(shape, size, workdir):
    def run(arguments):
        load(*arguments[1:], "--target", "graph")

    job = shape(workdir, size, run)
    run(job.arguments)
    assert {sql: answer(sql)[0] for sql in job.answers} == job.answers


def small_files(kind):
    items = {"label": "item", "key": "id", "properties": ["amount", "log"], "merge": {"amount": "sum", "log": "append"}}
    struct = {"path": "in", "kind": kind, "columns": {"amount": "int8"}, "vertices": [items]}
    write({"pipeline.yaml": yaml.safe_dump({"structs": {"items": struct}})})
    write({f"in/{n}.csv": f"id,amount,log\nall,1,f{n}\n,,\ni{n},{n},\n" for n in range(9)})


@pytest.mark.parametrize("kind", ["snapshot", "log"])
def test_small_files_share_a_commit_and_keep_their_own_rows(kind, monkeypatch):
    small_files(kind)
    commits, real = [], EmbeddedGraph.write
    monkeypatch.setattr(EmbeddedGraph, "write", lambda graph, changes: commits.append(1) or real(graph, changes))
    report = load(*ARGS)
    assert (report["read"], report["skipped"], report["written"]) == (27, 9, 10)
    assert len(commits) < 5
    assert answer("SELECT amount, log FROM item WHERE id = 'all'") == [[9, [f"f{n}" for n in range(9)]]]
    traced = cli("trace", "item", "i4", "--target", "graph").output
    assert "in/4.csv" in traced and "in/0.csv" not in traced
    assert load(*ARGS)["read"] == 0

    Path("in/4.csv").unlink()
    assert load(*ARGS)["removed"] == (kind == "snapshot")
    assert answer("SELECT amount FROM item WHERE id = 'all'") == [[9 - (kind == "snapshot")]]


def test_small_files_with_bad_rows_give_what_they_give_one_by_one():
    small_files("snapshot")
    write({"in/5.csv": "id,amount,log\nall,127,big\nj,1,\n"})
    write({"in/2.csv": "id,amount,log\nall,x,bad\nk,1,\n", "in/7.csv": "log,id,amount\nturned,all,2\n"})
    results = []  # Under a limit on rows, each file is applied alone.
    for target, more in (("together", ()), ("apart", ("--max-read-lines", "1000"))):
        report = load("-f", "pipeline.yaml", "--target", target, *more)
        listed = cli("rejects", "--target", target, "--json").output.splitlines()
        rejects = [(row["split"], row["line"], row["cause"]) for row in map(json.loads, listed)]
        results.append((export(target), rejects, report["read"], report["rejected"]))
    assert results[0] == results[1]
    assert results[0][1] == [("in/2.csv", 2, "bad_value"), ("in/5.csv", 2, "overflow")]


def test_a_mapping_finds_its_keys_among_thousands():
    vertex = {"label": "item", "key": "id", "properties": {"price": '"unit price" || late.part'}}
    struct = {"path": "items.jsonl", "where": "\"e-mail\" <> 'no'", "vertices": [vertex]}
    filler = {f"k{n}": n for n in range(300)}
    rows = [{**filler, "id": n, "unit price": "4", "late": {"part": "x"}, "e-mail": n} for n in ("yes", "no")]
    write({"pipeline.yaml": yaml.safe_dump({"structs": {"items": struct}})})
    write({"items.jsonl": "".join(f"{json.dumps(row)}\n" for row in rows)})
    load(*ARGS)
    assert answer("SELECT id, price FROM item") == [["yes", "4x"]]


def test_a_large_failure_file_is_left_alone_until_it_or_its_rejects_change(workdir, monkeypatch):
    monkeypatch.setattr(files, "_LARGE_BYTES", 1)
    shapes.standing_rejects(workdir, 3, lambda _: None)
    [path] = map(Path, load(*ARGS)["failure_files"])
    written = path.stat()
    assert load(*ARGS)["failure_files"] == [str(path)]
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)

    path.write_text(path.read_text().replace("i10,many", "i10,7"))
    load(*ARGS)
    assert answer("SELECT amount FROM item WHERE id = 'i10'") == [[7]]
    with Path("items.csv").open("a") as file:
        file.write("late,none\n")
    load(*ARGS)
    assert [line for line in path.read_text().splitlines() if line[:1] not in "#"] == [
        "i11,many",
        "i12,many",
        "late,none",
    ]


def test_a_list_keeps_its_repeats_until_a_set_operation():
    listed, items = Type(Scalar.TEXT, Cardinality.LIST), Items("abab")
    steps = [(Strategy.APPEND, "cb", "ababcb"), (Strategy.ELIMINATE, "a", "bbcb"), (Strategy.UNION, "dca", "bcda")]
    for strategy, new, expected in [*steps, (Strategy.APPEND, "b", "bcdab"), (Strategy.INTERSECTION, "abx", "ba")]:
        items.combine(strategy, listed, list(new))
        assert "".join(items) == expected
