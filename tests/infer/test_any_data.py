import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph_assets.errors import ConfigError
from graph_assets.infer import infer
from tests.support import load, write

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


@pytest.mark.slow
@settings(max_examples=250)
@given(tables=st.dictionaries(st.sampled_from(["port", "ship", "port_ship"]), files(), min_size=1))
def test_whatever_is_inferred_loads_and_rejects_rows_only_as_foretold(workdir, tables):
    folder = Path(tempfile.mkdtemp(dir=workdir))
    write({name + suffix: text for name, (suffix, text) in tables.items()}, folder / "data")
    try:
        guess = infer(str(folder / "data"), folder / "out")
    except ConfigError:
        return
    report = load("-f", folder / "out/pipeline.yaml", "--target", folder / "graph")
    assert report["rejected"] == guess.rejects
