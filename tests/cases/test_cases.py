import pytest

from tests.cases.runner import cases, run_case

ALL = {
    name: case
    for file in ("hugegraph", "field", "ultipa", "datax", "faults", "native", "following", "changes")
    for name, case in cases(file).items()
}


@pytest.mark.parametrize("name", ALL)
def test_case(name, workdir):
    run_case(ALL[name])
