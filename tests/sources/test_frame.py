from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.frame import FrameInput
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope

FRAME = pd.DataFrame(
    {
        "tags": [["a"], [], None],
        "big": pd.array([2**53 + 1, None, 3], "Int64"),
        "seen": pd.to_datetime(["2025-03-01 10:00", None, "2025-03-02 00:00"], utc=True),
        7: [0.5, np.nan, 1.0],
    },
    pd.Index(["x", "y", "z"], name="id"),
)


def source(frame):
    return source_for(FrameInput(asset=("up",)), Scope(frame=frame))


def read(frame, position=None):
    opened = source(frame)
    return list(opened.read(opened.splits()[0], position, 2))


def test_a_named_index_is_a_column_and_rejected_rows_parse_back():
    first, second = read(FRAME)
    assert first.cells.column_names == ["id", "tags", "big", "seen", "7"]
    assert (first.cells["big"].to_pylist(), first.cells["7"].to_pylist()) == ([2**53 + 1, None], [0.5, None])
    assert second.lines.tolist() == [3]
    parsed = source(None).parse(first.texts(np.arange(2)).to_pylist(), first.row_format)
    assert parsed.cells.to_pylist() == first.cells.to_pylist()


def test_times_keep_their_instant_whatever_their_offset():
    times = [datetime.fromisoformat(each) for each in ("2025-03-01T05:30:28+05:30:28", "2025-03-01T01:00+01:00")]
    frame = pd.DataFrame({"one": times, "many": [times, []], "zoned": pd.to_datetime(times[1:] * 2)})
    midnight = datetime(2025, 3, 1, tzinfo=UTC)
    assert read(frame)[0].cells.to_pylist()[0] == {"one": midnight, "many": [midnight] * 2, "zoned": midnight}


def test_only_rows_after_an_unchanged_start_are_new():
    position = read(FRAME.iloc[:2])[0].position(2)
    assert read(FRAME.iloc[:2].copy(), position) == []
    assert [(each.lines.tolist(), each.restarted) for each in read(FRAME, position)] == [([3], False)]
    changed = FRAME.assign(tags=[["b"], [], None])
    assert [(each.lines.tolist(), each.restarted) for each in read(changed, position)] == [([1, 2], True), ([3], False)]
    assert [(len(each), each.restarted) for each in read(FRAME.iloc[:0], position)] == [(0, True)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ([1], "gave a list, not a pandas DataFrame"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns named 'a'"),
        (pd.DataFrame({"a": [1, "x"]}), "no single type.*column a"),
    ],
)
def test_what_cannot_be_read_says_why(frame, message):
    with pytest.raises(LoadError, match=message):
        read(frame)
