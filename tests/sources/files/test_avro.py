"""Avro container files."""

import io
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import fastavro
import pytest

from tests.dialects.native.loading import graph, run

pytestmark = pytest.mark.usefixtures("workdir")
TAG = uuid.UUID(int=7)
COLUMNS = {
    "id": ("long", 1, 1),
    "price": (
        ["null", {"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 2}],
        Decimal("1.5"),
        "1.50",
    ),
    "day": ({"type": "int", "logicalType": "date"}, date(2024, 3, 1), "2024-03-01"),
    "at": (
        {"type": "long", "logicalType": "timestamp-millis"},
        datetime(2024, 3, 1, tzinfo=UTC),
        "2024-03-01T00:00:00.000Z",
    ),
    "tags": ({"type": "array", "items": {"type": "string", "logicalType": "uuid"}}, [TAG], [str(TAG)]),
    "either": (["int", "string"], 4, "4"),
}
PLACE = {
    "type": "record",
    "name": "Place",
    "fields": [{"name": "city", "type": "string"}, {"name": "near", "type": ["null", "Place"]}],
}
VERTICES = [{"label": "Bin", "key": "id", "properties": {name: name for name in COLUMNS} | {"city": "place.near.city"}}]


def saved(count, codec="deflate"):
    fields = [{"name": name, "type": type} for name, (type, _, _) in COLUMNS.items()]
    schema = {"type": "record", "name": "Bin", "fields": [*fields, {"name": "place", "type": PLACE}]}
    row = {name: value for name, (_, value, _) in COLUMNS.items()}
    row["place"] = {"city": "Arn", "near": {"city": "Bel", "near": None}}
    fastavro.writer(data := io.BytesIO(), schema, (row | {"id": n + 1} for n in range(count)), codec, sync_interval=500)
    return data.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy"])
def test_columns_keep_their_types(codec):
    Path("bins.avro").write_bytes(saved(40, codec))
    assert run({}, path="bins.avro", vertices=VERTICES)["read"] == 40
    assert graph()["Bin/1"] == {name: stored for name, (_, _, stored) in COLUMNS.items()} | {"city": "Bel"}
    assert run({}, path="bins.avro", vertices=VERTICES)["read"] == 0


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bins.avro", saved(40)[:-30], "cut short or damaged"),
        ("bins.avro", b"id\n1\n", "it is plain text"),
        ("bins.csv", saved(1), "Set format: avro"),
    ],
    ids=["cut", "text", "named as text"],
)
def test_a_wrong_file_is_explained(name, content, cause):
    Path(name).write_bytes(content)
    assert cause in run({}, [1, 2], path=name, vertices=VERTICES)["output"]
    assert graph() == {}
