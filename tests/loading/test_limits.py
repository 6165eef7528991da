"""Where a limit stops a run depends on the batch size, and never on the chunk size."""

from dataclasses import replace
from pathlib import Path

import pytest

from graph_assets.dialects import read_plan
from graph_assets.errors import LimitReached
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.run import Run
from graph_assets.plan.plan import Limits
from graph_assets.targets import target_at
from tests.loading.harbour import ARGS, PORT, ROUTE, project, struct, values
from tests.support import load

pytestmark = pytest.mark.usefixtures("workdir")
# The rows with indexes 1 and 4 do not parse, 2 overflows, and 6 cannot be read.
PORTS = "name,docks\nA,2147483647\nB,x\nA,1\nC,1\nD,x\nE,1\nF,1,1\nG,1\nH,1\n"


def run(limits, chunk_rows, mode=None):
    plan = replace(read_plan(Path("struct.json"), Path("schema.groovy")), limits=limits)
    return Run(plan, target_at("graph"), RunOptions(mode, chunk_rows=chunk_rows))


@pytest.mark.parametrize("chunk_rows", [2, 100])
@pytest.mark.parametrize(
    ("limits", "read", "loaded"),
    [
        (Limits(parse_errors=1, batch_size=4), 4, "AC"),
        (Limits(parse_errors=2, batch_size=3), 6, "ACE"),
        (Limits(insert_errors=1), 3, "A"),
        (Limits(errors=3), 5, "AC"),
        (Limits(read_errors=1, parse_errors=2, batch_size=500), 7, "ACE"),
    ],
)
def test_a_limit_stops_at_one_row_and_the_rest_resumes(limits, read, loaded, chunk_rows):
    project(PORTS)
    stopped = run(limits, chunk_rows)
    with pytest.raises(LimitReached):
        stopped.load_all()
    assert (stopped.report.total("read"), "".join(sorted(values("name", "graph")))) == (read, loaded)
    assert run(Limits(), chunk_rows, Mode.INCREMENTAL).load_all().total("read") == 9 - read


@pytest.mark.parametrize(("fraction", "passes"), [(0.44, False), (0.45, True)])
def test_the_share_of_errors_is_judged_at_the_end(fraction, passes):
    project(PORTS)
    judged = run(Limits(error_fraction=fraction), 2)
    if passes:
        judged.load_all()
    else:
        with pytest.raises(LimitReached, match="4 of 9"):
            judged.load_all()
    assert judged.report.total("read") == 9


def test_an_input_that_is_read_twice_counts_once():
    vertex = PORT | {"field_mapping": {"from": "name"}, "selected": ["from"]}
    project(routes="from,to,miles\nA,A,1\nB,B,1,1\nC,C,1\nD,D,1\n", structs=[struct("routes", [vertex], [ROUTE])])
    load(*ARGS, "--max-read-errors", "2", "--max-read-lines", "3")
    assert values("miles") == {"A-A": 1, "C-C": 1}


def test_a_file_range_runs_over_all_inputs():
    project("name\nA\n", "from,to,miles\nA,A,1\n")
    load(*ARGS, "--end-file", "1")
    assert (values("name"), values("miles")) == ({"A": "A"}, {})
    assert [each["read"] for each in load(*ARGS, "--start-file", "1")["mappings"]] == [0, 1]
