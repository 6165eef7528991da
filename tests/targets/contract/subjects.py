"""The targets that the contract suite runs on. To add one, add a Subject."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from graph_assets.plan.schema import Scalar
from tests.servers.gremlin import unmasked


@dataclass(frozen=True)
class Subject:
    name: str  # Also that of its module in tests/servers, unless it has `url_in`.
    url_in: Callable[[Path], str] | None = None  # For one that needs no server: the URL of a graph in this folder.
    marks: tuple = (pytest.mark.servers,)
    # The limits of docs/targets/README.md. Each must be refused before the first write, which the suite checks.
    refused_features: tuple[str, ...] = ()  # What tests pass to `define` as `feature`.
    refused_cases: Mapping[str, str] = field(default_factory=dict)  # Of hugegraph.yaml, with words of the message.
    coarser: tuple[str, ...] = ()  # Types that lose digits, with a warning.
    values: Mapping = field(default_factory=dict)  # By Scalar, where it holds less than test_types.py tries.
    keeps_nulls_in_lists: bool = True
    runs_cases: bool = True
    # For the recovery tests, which are left out without it: tells a request that commits elements.
    is_write: Callable[[bytes], bool] | None = None
    survives_kill: bool = True  # If not, the server is restarted gently.
    # Those tests go through a proxy. This changes the URL so that the driver does not ask the server for its address.
    unrouted: Callable[[str], str] = str

    def url(self, server, folder):
        return self.url_in(folder) if self.url_in else server(self.name).url


_DANGLING = {"hg-check-vertex-false-accepts-missing-endpoints": "without its endpoints"}

SUBJECTS = [
    Subject("embedded", lambda folder: str(folder / "graph"), marks=(), runs_cases=False),  # tests/cases has them.
    Subject(
        "hugegraph",
        keeps_nulls_in_lists=False,
        refused_features=("any names", "graph-wide ids", "keyless edges", "widening"),
        coarser=("instant", "datetime"),
        is_write=lambda request: b"/batch" in request,
    ),
    Subject(
        "neo4j",
        refused_cases=_DANGLING,
        is_write=lambda request: request.endswith(b"\xb0\x12\0\0"),  # Bolt's COMMIT.
        unrouted=lambda url: url.replace("neo4j://", "bolt://"),
    ),
    Subject(
        "falkordb",
        refused_features=("any names",),
        refused_cases=_DANGLING,
        coarser=("point",),
        is_write=lambda request: b"GRAPH.QUERY" in request and b"$rows" in request and b"CREATE (" in request,
    ),
    Subject(
        "gremlin",
        refused_cases=_DANGLING,
        is_write=lambda request: b"union" in unmasked(request),
        survives_kill=False,
    ),
    Subject(
        "janusgraph",
        marks=(pytest.mark.slow,),  # tests/targets/gremlin has what CI runs on it.
        refused_cases=_DANGLING,
        is_write=lambda request: b"union" in unmasked(request) and b"fold" not in unmasked(request),  # Not a probe.
    ),
    Subject(
        "ultipa",
        refused_features=(
            "any names",
            "widening",
            *(f"{many} of {one}" for many in ("list", "set") for one in ("blob", "point")),
        ),
        values={Scalar.INSTANT: [1_452_355_200_000_000, 0], Scalar.DATETIME: [-30_610_224_000_000_000, 1_000_001, -1]},
        runs_cases=False,  # Many have names of one letter. tests/targets/ultipa runs those of its own dialect.
        is_write=lambda request: b"\n\x04port" in request or b"\n\x05route" in request,  # An insert's schema name.
    ),
]


def parameters(wanted=lambda subject: True):
    return [pytest.param(each, id=each.name, marks=each.marks) for each in SUBJECTS if wanted(each)]
