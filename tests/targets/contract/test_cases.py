"""The cases of HugeGraph-Loader and of following on each server. CI runs a seeded sample, and the rest are slow."""

import random

import pytest

from tests.cases.runner import cases, run_case
from tests.targets.contract.subjects import SUBJECTS

CASES = cases("hugegraph") | cases("following")
_IN_CI = 10


def _parameters():
    for subject in (each for each in SUBJECTS if each.runs_cases):
        sample = {*random.Random(subject.name).sample(sorted(CASES), _IN_CI), *subject.refused_cases}
        for name in CASES:
            marks = subject.marks if name in sample else pytest.mark.slow
            yield pytest.param(subject, name, id=f"{subject.name}-{name}", marks=marks)


@pytest.mark.parametrize(("subject", "name"), list(_parameters()))
def test_case(subject, name, server, workdir):
    case = CASES[name]
    if words := subject.refused_cases.get(name):
        refusal = {"args": case["runs"][0]["args"], "files": case["runs"][0].get("files"), "exit": 2, "says": [words]}
        case = {"files": case["files"], "runs": [refusal], "vertices": [], "edges": []}
    run_case(case, subject.url(server, workdir))
