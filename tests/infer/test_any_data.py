import csv
import io
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_assets.errors import ConfigError
from graph_assets.infer import infer
from tests.support import cli, load, write

NAMES = ["id", "ID", "name", "from", "to", "port_id", "ship", "day", "", "~id", "~label", "~from", "~to", "n:int", "港"]
NAMES += ["relation", "user_id", "rating", "a.b", "true", "${x}", "_id", "_labels", ":ID", ":LABEL"]
KINDS = [
    ["1", "2", "3"],
    ["1.0", "2.0", ""],
    ["a", "b", " c"],
    ["1", "", "NULL", "2"],
    ["1.5", "2,5", "007"],
    ["2021-03-04", "13/02/2021", ""],
]
KINDS += [[1, 2, None], ["a;b", 'x"y', "l\nm", "#", "x" * 200], [[1], [], ["a"], {"k": 1}, True, 1.5]]


@st.composite
def files(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4))
    rows = draw(st.lists(st.tuples(*(st.sampled_from(draw(st.sampled_from(KINDS))) for _ in names)), max_size=4))
    if (separator := draw(st.sampled_from([",", ";", "|", None]))) is None:
        return ".jsonl", "\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows)
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([names, *rows])
    return ".csv", text.getvalue()


@st.composite
def flawed_tables(draw):
    """Ports, and ships that name them. Some rows have no id, some a cell too many, and some name no port."""
    flaws = st.lists(st.sampled_from(["no id", "extra cell", "no port"]), max_size=4)
    ports = [f"p{number},{number % 7}" for number in range(30)]
    ports += [{"no id": ",3", "extra cell": "px,3,3"}.get(each, "p1,1") for each in draw(flaws)]
    ships = [f"s{number},p{number % 30}" for number in range(40)]
    rows = {"no id": ",p1", "extra cell": "x{},p1,3", "no port": "x{},nowhere"}
    ships += [rows[each].format(number) for number, each in enumerate(draw(flaws))]
    return {"port": (".csv", "\n".join(["id,docks", *ports])), "ship": (".csv", "\n".join(["id,port_id", *ships]))}


ANY_TABLES = st.dictionaries(st.sampled_from(["port", "ship", "port_ship"]), files(), min_size=1)


@pytest.mark.slow
@settings(max_examples=250)
@given(tables=ANY_TABLES)
def test_whatever_is_inferred_loads_and_rejects_as_many_rows_as_predicted(workdir, tables):
    with suppress(ConfigError):
        check_prediction(workdir, tables)


@settings(max_examples=5)
@given(tables=flawed_tables())
def test_each_flawed_row_is_predicted_once(workdir, tables):
    check_prediction(workdir, tables)


def test_a_table_that_is_left_out_has_no_rejects(workdir):
    check_prediction(workdir, {"port": (".csv", "id,docks\n,1\np,1\np,2\n,2\nq,3,3"), "ship": (".csv", "id\ns1\ns2")})


def check_prediction(workdir, tables):
    folder = Path(tempfile.mkdtemp(dir=workdir))
    write({name + suffix: text for name, (suffix, text) in tables.items()}, folder / "data")
    guess = infer(str(folder / "data"), folder / "out")
    load("-f", folder / "out/pipeline.yaml", "--target", folder / "graph")
    rejects = map(json.loads, cli("rejects", "--json", "--target", folder / "graph").stdout.splitlines())
    # The report would count an unreadable row once for each mapping of its table.
    assert len({(each["split"], each["line"]) for each in rejects}) == guess.rejects, guess.checks
