"""What every database does alike: SQLite always, PostgreSQL and MariaDB with the `servers` tests."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.schema import TEXT
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope
from tests.sources.reading import Reader


@pytest.fixture
def ports(db):
    db.run("CREATE TABLE ports (id bigint PRIMARY KEY, name varchar(20))")
    db.insert("ports", [(3, "Cor"), (1, "Arn"), (2, None), (2**63 - 1, "NULL")])
    return db


def split_names(input, scope=None):
    with source_for(input, scope) as source:
        return {split.name: split.size for split in source.splits()}


def test_a_table_arrives_in_key_order_with_nulls_and_long_integers(ports):
    rows = Reader(ports.input("ports")).read(rows=3)
    assert [tuple(row.values()) for row in rows] == [(1, "Arn"), (2, None), (3, "Cor"), (2**63 - 1, "NULL")]


def test_columns_are_known_before_reading_even_without_rows(db):
    db.run("CREATE TABLE ports (id integer, name varchar(20))")
    for input in (db.input("ports"), db.input(queries=("SELECT * FROM ports",))):
        with source_for(input) as source:
            assert list(source.columns()) == ["id", "name"]
            assert source.columns()["name"] == TEXT
        assert Reader(input).read() == []


def test_odd_names_are_quoted(db):
    quote = "`" if db.vendor == "mysql" else '"'
    table, column = 'Order; "5%" :x', 'select %s "货" :y'
    quoted_table, quoted_column = (quote + each.replace(quote, 2 * quote) + quote for each in (table, column))
    db.run(f"CREATE TABLE {quoted_table} ({quoted_column} integer)", f"INSERT INTO {quoted_table} VALUES (7)")
    reader = Reader(db.input(table, cursor_column=column, split_column=column, split_width=10))
    assert reader.read() == [{column: 7}]
    db.run(f"INSERT INTO {quoted_table} VALUES (8)")
    assert reader.read() == [{column: 8}]


@pytest.mark.parametrize("cursor", [None, "ID"])
def test_a_query_runs_as_written(ports, cursor):
    sql = r"SELECT id, '10:30 :a 100% %s %(b)s ?' AS note FROM ports WHERE name LIKE 'A%' OR id = 9 -- the end"
    reader = Reader(ports.input(queries=(sql + ";\n",), cursor_column=cursor))
    assert reader.read() == [{"id": 1, "note": "10:30 :a 100% %s %(b)s ?"}]
    ports.insert("ports", [(9, "Dun")])
    assert reader.values("id") == [9]


def test_select_where_and_session_follow_datax(ports):
    reader = Reader(
        ports.input(
            "copied",
            verbatim_tables=True,
            numbered=True,
            select=("name", "'k:1%'", "name"),
            where="id = 1 OR id = 3",
            session=("CREATE TEMPORARY TABLE copied AS SELECT * FROM ports",),
            cursor_column="id",
        )
    )
    assert reader.read() == [{"0": "Arn", "1": "k:1%", "2": "Arn"}, {"0": "Cor", "1": "k:1%", "2": "Cor"}]
    assert reader.read() == []


def test_select_may_aggregate_or_reuse_the_cursors_name(ports):
    for select, rows in [("count(*) AS n", 1), ("DISTINCT name", 4)]:
        assert len(Reader(ports.input("ports", select=(select,))).read()) == rows
    reader = Reader(ports.input("ports", select=("-id AS id",), where="id < 9", cursor_column="id"))
    assert reader.values("id", stop_after=1) + reader.values("id") == [-1, -2, -3]


def test_a_table_is_found_in_any_letter_case_and_with_its_schema(ports):
    schema = {"sqlite": "main", "postgres": "public"}.get(ports.vendor, ports.url.database)
    for input in (ports.input("PORTS"), ports.input(f"{schema}.ports"), ports.input("ports", schema=schema)):
        assert len(Reader(input).read()) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tables": ("prots",)}, "no table 'prots'. Did you mean 'ports'"),
        ({"tables": ("ports",), "schema": "nowhere"}, "no table 'ports' in the schema 'nowhere'"),
        ({"tables": ("ports",), "cursor_column": "nme"}, "no column 'nme'. Did you mean 'name'"),
        ({"tables": ("ports",), "split_column": "name", "split_width": 5}, "not whole numbers"),
        ({"tables": ("ports",), "where": "nme = 1"}, "nme"),
        ({"queries": ("SELECT id, id FROM ports",)}, "several columns are named 'id'"),
        ({"queries": ("SELEC 1",)}, "syntax"),
    ],
)
def test_mistakes_are_named(ports, settings, message):
    with pytest.raises(LoadError, match=message):
        Reader(replace(ports.input(), **settings)).read()


def test_skip_and_limit_hold_across_a_resume(ports):
    reader = Reader(ports.input("ports", skip=1, limit=2))
    assert reader.values("id", stop_after=1) == [2]
    assert reader.values("id") == [3]
    assert reader.chunks[0].lines.tolist() == [3]
    assert reader.read() == []


def test_a_cursor_keeps_late_and_equal_rows_of_the_boundary(db):
    db.run("CREATE TABLE sales (day date, tons integer)")
    db.insert("sales", [("2024-01-02", 5), ("2024-01-01", 1), ("2024-01-02", 5)])
    reader = Reader(db.input("sales", cursor_column="day"))
    assert reader.values("tons") == [1, 5, 5]
    assert reader.read() == []
    db.insert("sales", [("2024-01-03", 7), ("2024-01-02", 5), ("2024-01-02", 2)])
    # MySQL shows no place of a row, so without a key the late rows sort among the old ones and all are read again.
    wanted = ([1, 2, 5, 5, 5, 7], True) if db.vendor == "mysql" else ([2, 5, 7], False)
    assert (sorted(reader.values("tons")), reader.restarted) == wanted
    assert reader.read() == []
    assert not reader.warnings


def test_rows_without_a_cursor_value_are_a_split_of_their_own(db):
    db.run("CREATE TABLE sales (version integer, tons integer)")
    db.insert("sales", [(None, 1), (4, 2), (None, 3)])
    reader = Reader(db.input("sales", cursor_column="version"))
    assert reader.values("tons") == [1, 3, 2]
    db.run("UPDATE sales SET version = 5 WHERE tons = 1", "INSERT INTO sales VALUES (NULL, 0)")
    assert (sorted(reader.values("tons")), reader.restarted) == ([0, 1, 3], True)


@pytest.mark.parametrize("cursor", [None, "day"])
@pytest.mark.parametrize("relation", ["table", "query"])
def test_crashes_in_a_keyless_table_lose_and_repeat_nothing(db, cursor, relation):
    db.run("CREATE TABLE sales (day integer, tons integer)")
    tons = [number * 7919 % 12_007 for number in range(12_000)]
    db.insert("sales", [(each % 2, each) for each in tons])
    given = {"tables": ("sales",)} if relation == "table" else {"queries": ("SELECT * FROM sales",)}
    reader = Reader(replace(db.input(cursor_column=cursor), **given))
    seen = []
    for stop in (100, 4500, 6000, None, None):
        seen += reader.values("tons", stop_after=stop, rows=1700)
        assert not reader.restarted and not reader.warnings
    assert sorted(seen) == sorted(tons)


def test_without_a_cursor_a_grown_table_resumes_and_a_changed_one_is_new_input(ports):
    ports.run("DELETE FROM ports WHERE id > 3")
    reader = Reader(ports.input("ports"))
    reader.read()
    ports.insert("ports", [(4, "Dun")])
    assert (reader.values("id"), reader.restarted) == ([4], False)
    ports.run("UPDATE ports SET name = 'Bel' WHERE id = 2")
    assert (reader.values("id"), reader.restarted) == ([1, 2, 3, 4], True)
    ports.run("DELETE FROM ports")
    assert (reader.read(), reader.restarted) == ([], True)


def test_key_ranges_cover_each_row_once_and_keep_their_names(db):
    db.run("CREATE TABLE sales (id bigint, tons integer)")
    db.insert("sales", [(-11, 1), (-10, 2), (-1, 3), (0, 4), (9, 5), (None, 6), (2**63 - 1, 7)])
    input = db.input("sales", split_column="id", split_width=10)
    names = split_names(input)
    assert list(names.items())[:4] == [
        ("sales[id is null]", 1),
        ("sales[id -20..-11]", 1),
        ("sales[id -10..-1]", 2),
        ("sales[id 0..9]", 2),
    ]
    shards = [Reader(input).values("tons", scope=Scope(splits=(name,))) for name in names]
    assert shards == [[6], [1], [2, 3], [4, 5], [7]]
    db.insert("sales", [(15, 8)])
    assert set(split_names(input)) == {*names, "sales[id 10..19]"}


@pytest.mark.parametrize("type", ["date", "timestamp"])
def test_time_windows_are_half_open_in_their_own_zone(db, type):
    db.run(f"CREATE TABLE sales (at {'datetime' if (db.vendor, type) == ('mysql', 'timestamp') else type}, n integer)")
    times = ["2024-03-01T00:00:00", "2024-03-01 23:59:59", "2024-03-02 00:00:00", "2024-02-29 23:59:59"]
    db.insert("sales", [(each[:10] if type == "date" else each, n) for n, each in enumerate(times)])
    day = datetime(2024, 3, 1, tzinfo=ZoneInfo("Asia/Shanghai"))
    first, second = ((day + timedelta(n), day + timedelta(n + 1)) for n in range(2))
    reader = Reader(db.input("sales", time_column="at"))
    assert reader.values("n", scope=Scope(windows=(first,))) == [0, 1]
    assert reader.values("n", scope=Scope(windows=(first, second))) == [2]
