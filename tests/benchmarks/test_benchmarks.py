"""The benchmarks' own checks and page. Nothing here is timed."""

from dataclasses import replace
from xml.etree import ElementTree

import pyarrow.csv
import pytest

from benchmarks import mappings
from benchmarks.contenders import CONTENDERS
from benchmarks.goals import Usage
from benchmarks.measuring import WrongGraph, measure
from benchmarks.page import END, START, Result, publish
from benchmarks.trial import Trial
from benchmarks.workload import COLUMNS, Form, Workload, fingerprint
from tests.support import load


@pytest.fixture
def workload(tmp_path):
    return Workload(tmp_path / "data", 200)


def test_edges_are_distinct_and_a_changed_value_changes_the_fingerprint(workload):
    edges = pyarrow.csv.read_csv(workload.file("edges"))
    assert len(edges.group_by(["source", "target"]).aggregate([])) == 1000
    assert fingerprint("edges", [edges[600:], edges[:600]]) == workload.expected("edges")
    assert fingerprint("edges", [edges.select([1, 0, 2, 3])]) != workload.expected("edges")


@pytest.mark.parametrize(
    ("mapping", "rejected"),
    [
        (mappings.ultipa, 0),
        (mappings.datax, 0),
        (lambda *given: mappings.hugegraph(*given, Form.SPOILED), 12),
        (lambda *given: mappings.native(*given, Form.NESTED, computed=True), 0),
    ],
    ids=["ultipa", "datax", "hugegraph", "native"],
)
def test_each_dialect_loads_the_workload(mapping, rejected, workload, workdir):
    assert load(*mapping(workdir, workload), "--target", "graph")["rejected"] == rejected
    for part in COLUMNS:
        found = CONTENDERS["standard"].read(Trial(workdir, workload, "graph"), part)
        assert fingerprint(part, found) == workload.expected(part)


def test_a_contender_that_loses_a_row_gets_no_figure(workload):
    peer = CONTENDERS["duckdb"]
    careless = replace(peer, read=lambda trial, part: (table[1:] for table in peer.read(trial, part)))
    with pytest.raises(WrongGraph, match="stored 199 vertices, but 200 were expected"):
        measure(careless, workload)


def test_publishing_updates_only_the_rows_that_were_run(tmp_path):
    def result(wall, memory=1e8):
        return Result(Usage(wall, 1, memory), Usage(10, 1, 1e8), "some rows", "A machine.")

    page = tmp_path / "benchmarks.md"
    page.write_text(f"Before\n{START}\n{END}\nAfter\n")
    publish(tmp_path, {"gzip": result(16), "ladybug": result(6, memory=2e9)})
    publish(tmp_path, {"gzip": result(14)})
    lines = page.read_text("utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")] for line in lines if "some rows" in line]
    assert [(row[1], row[6], row[8]) for row in rows] == [("Embedded", "0.60x", "no: memory"), ("gzip", "1.40x", "yes")]
    assert (lines[0], lines[-1]) == ("Before", "After")
    assert "14.0 s" in "".join(ElementTree.parse(tmp_path / "benchmarks.svg").getroot().itertext())
