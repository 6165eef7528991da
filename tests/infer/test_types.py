from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.infer.running import inferred

pytestmark = pytest.mark.usefixtures("workdir")
TAG = "0a1b2c3d-0000-4000-8000-00000000000f"


def values_of(columns, separator=","):
    rows = [["id", *columns], *([str(n), *row] for n, row in enumerate(zip(*columns.values(), strict=True)))]
    result = inferred({"thing.csv": "\n".join(map(separator.join, rows))})
    return result, {name: [each.get(name) for each in result.vertices.values()] for name in columns}


def test_only_what_reads_back_the_same_gets_a_type():
    as_text = {
        "agent": ["007", "8"],
        "phone": ["+4712", "4713"],
        "huge": ["9" * 20, "1"],
        "precise": ["0.12345678901234567890", "1.5"],
        "part": ["12E3", "14"],
        "version": ["1.2.3", "1.2.4"],
        "unclear": ["01/02/2021", "03/04/2021"],
        "impossible": ["2021-02-30", "2021-02-03"],
    }
    typed = {
        "count": (["-3", ""], [-3, None]),
        "ratio": (["1", "2.5e-3"], [1.0, 0.0025]),
        "open": (["TRUE", "false"], [True, False]),
        "tag": ([TAG, ""], [TAG, None]),
        "seen": (
            ["2021-03-04", "2021-03-04T05:06:07.5+01:00"],
            ["2021-03-04T00:00:00.000Z", "2021-03-04T04:06:07.500Z"],
        ),
        "due": (["01/02/2021", "13/02/2021"], ["2021-02-01", "2021-02-13"]),
        "created_at": (["1600000000123", "-86400000"], ["2020-09-13T12:26:40.123Z", "1969-12-31T00:00:00.000Z"]),
        "serial": (["1600000000123", "20210304"], [1600000000123, 20210304]),
    }
    result, values = values_of(as_text | {name: cells for name, (cells, _) in typed.items()})
    assert values == as_text | {name: expected for name, (_, expected) in typed.items()}
    assert "could be dd/MM/yyyy or MM/dd/yyyy" in result.said


def test_two_columns_cannot_read_days_and_months_differently():
    _, values = values_of({"a": ["13/02/2021", "01/02/2021"], "b": ["02/13/2021", "01/02/2021"]})
    assert values["b"] == ["02/13/2021", "01/02/2021"]


def test_decimal_commas_and_null_words():
    _, values = values_of({"price": ["1,5", "NULL"], "amount": ["1,500", "2,250"], "note": ["NULL", "x"]}, ";")
    assert values == {"price": [1.5, None], "amount": ["1,500", "2,250"], "note": [None, "x"]}


def test_a_null_word_that_may_be_real_text_is_kept():
    _, values = values_of({"size": ["1", "NA"], "country": ["NA", "NO"]})
    assert values == {"size": ["1", "NA"], "country": ["NA", "NO"]}


def test_the_last_row_counts_too():
    rows = "".join(f"{n},{n}\n" for n in range(3000))
    assert inferred({"a.csv": f"id,size\n{rows}3000,large\n"}).vertices["a/5"] == {"id": 5, "size": "5"}


def test_json_keeps_its_own_types():
    lines = (
        '{"id": 1, "zip": "12", "sizes": [1, 2], "odd": 1}\n{"id": 2, "on": "2021-03-04", "odd": [1], "more": {"a": 1}}'
    )
    assert inferred({"box.jsonl": lines}).vertices == {
        "box/1": {"id": 1, "zip": "12", "sizes": [1, 2], "odd": "1"},
        "box/2": {"id": 2, "on": "2021-03-04", "odd": "[1]", "more_a": 1},
    }


def test_parquet_keeps_its_own_types():
    exact = Decimal("1234567890123456789.12")
    columns = {
        "id": ["007"],
        "day": [date(2021, 3, 4)],
        "price": [Decimal("1.25")],
        "exact": [exact],
        "tags": [["a|b"]],
    }
    Path("data/box").mkdir(parents=True)
    pq.write_table(pa.table(columns), "data/box/part-00000.snappy.parquet")
    assert inferred("data").vertices == {
        "box/007": {"id": "007", "day": "2021-03-04", "price": "1.25", "exact": str(exact), "tags": ["a|b"]}
    }


def test_a_workbook_with_dates_among_null_words():
    book = openpyxl.Workbook()
    for row in (["id", "built", "zip"], [1, datetime(2021, 3, 4, 5), "007"], [2, "n/a", "008"]):
        book.active.append(row)
    book.save("ship.xlsx")
    assert inferred("ship.xlsx").vertices == {
        "ship/1": {"id": 1, "built": "2021-03-04T05:00:00.000Z", "zip": "007"},
        "ship/2": {"id": 2, "zip": "008"},
    }


def test_an_object_that_is_no_record_stays_json():
    rows = [{"id": 1, "odd": {"a": 1}, "counts": {f"k{n}": n for n in range(201)}}, {"id": 2, "odd": 5}]
    assert inferred({"box.json": rows}).vertices["box/1"].keys() == {"id", "odd", "counts"}


def test_json_arrays_in_text_are_lists():
    assert values_of({"sizes": ["[1, 2]", "", "[]"]}, ";")[1] == {"sizes": [[1, 2], None, []]}


def test_null_and_backslash_n_are_no_value_also_without_a_typed_column():
    result = inferred({"port.csv": "name,coast,land\nArn,\\N,NULL\nBel,south,NA\n"})
    assert result.vertices == {"port/Arn": {"name": "Arn"}, "port/Bel": {"name": "Bel", "coast": "south", "land": "NA"}}


def test_the_cell_that_keeps_a_column_text_is_named():
    assert "'size' stays text, for 'about 3'" in values_of({"size": ["1", "2", "about 3"]})[0].said


def test_an_id_with_a_gap_is_the_key_where_nothing_else_is():
    assert len(inferred({"port.csv": "id,depth\n,(m)\n1,\n2,5\n"}, rejected=1).vertices) == 2
