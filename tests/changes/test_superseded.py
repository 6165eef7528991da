"""Which of a partition's messages are decoded."""

import json

import pyarrow as pa
import pytest

from graph_assets.plan.changes import ChangeFormat, Changes
from graph_assets.sources.changes.decoding import Decoding
from graph_assets.sources.changes.superseded import decode_needed

SOURCE = {"schema": "public", "table": "staff", "lsn": 1}
VALUES = {
    "put": {"op": "u", "after": {"id": 1, "cv": "text", "tags": ["a"]}, "source": SOURCE},
    "partial": {"op": "u", "after": {"id": 1, "cv": "__debezium_unavailable_value"}, "source": SOURCE},
    "delete": {"op": "d", "before": {"id": 1}, "source": SOURCE},
    "broken": {"op": "u", "after": None, "source": SOURCE},
    "tombstone": None,
}


def decoded(history, keys=None, table="public.staff", **settings):
    values = [VALUES[each] and json.dumps(VALUES[each]).encode() for each in history.split()]
    keys = keys or [b'{"id":1}'] * len(values)
    decoding = Decoding(Changes(ChangeFormat.DEBEZIUM, **settings), None, "staff", table)
    columns = (pa.chunked_array([each[:1], each[1:]], pa.binary()) for each in (keys, values))
    return [index for index, _ in decode_needed(decoding, *columns)]


@pytest.mark.parametrize("history", ["put put put", "partial broken put", "put tombstone put"])
def test_a_whole_row_supersedes_the_earlier_messages_of_its_key(history):
    assert decoded(history) == [2]


@pytest.mark.parametrize("history", ["put put partial", "put put broken", "put put tombstone", "put delete put"])
def test_messages_are_kept_if_a_later_one_may_need_their_values(history):
    assert decoded(history) == [0, 1, 2]


def test_each_key_is_judged_alone_and_a_missing_key_never():
    assert decoded("put put put partial tombstone tombstone", [b"1", b"2", b"1", b"2", None, None]) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("settings", [{"row_key": ("id",)}, {"table": ""}])
def test_nothing_is_left_out_where_the_key_may_not_name_a_row_of_the_table(settings):
    assert decoded("put put put", **settings) == [0, 1, 2]
