"""The types and habits of PostgreSQL and MariaDB."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from unittest import mock
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from graph_assets.errors import LoadError
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope
from graph_assets.sources.sql import postgres_copy
from tests.servers.base import free_port
from tests.sources.reading import Reader

pytestmark = pytest.mark.servers

MOMENT = datetime(2024, 3, 1, 2, 3, 4, 123456)
WIDE = "123456789012345678901234567890123456789012345.50"
# The column's type, a value in SQL, the type in a graph, and the cell.
SHARED = [
    ("bigint", "-9223372036854775808", "int64", -(2**63)),
    ("integer", "2147483647", "int32", 2**31 - 1),
    ("decimal(8,3)", "9.5", "decimal(8,3)", Decimal("9.500")),
    ("decimal(60,2)", WIDE, "decimal(60,2)", Decimal(WIDE)),
    ("double precision", "0.30000000000000004", "double", 0.1 + 0.2),
    ("text", "' 货😀 '", "text", " 货😀 "),
    ("date", "'1000-01-01'", "datetime", date(1000, 1, 1)),
    ("time(6)", "'02:03:04.123456'", "text", MOMENT.time()),
]
TYPES = {
    "postgres": [
        *SHARED,
        ("boolean", "true", "boolean", True),
        ("real", "1.1", "float", float(np.float32(1.1))),
        ("numeric", "0.00000000000000000000000010", "decimal", "0.00000000000000000000000010"),
        ("timestamp", f"'{MOMENT}'", "datetime", MOMENT),
        ("timestamptz", "'2024-03-01 07:33:04.123456+05:30'", "instant", MOMENT.replace(tzinfo=UTC)),
        ("timestamptz", "'1850-01-01 00:00:00+00'", "instant", datetime(1850, 1, 1, tzinfo=UTC)),
        ("bytea", r"'\x00ff'", "blob", b"\x00\xff"),
        ("uuid", f"'{'0' * 31}A'", "text", "00000000-0000-0000-0000-00000000000a"),
        ("jsonb", """'{"n": 1.10}'""", "text", '{"n": 1.10}'),
        ("interval", "'1 month'", "text", "1 mon"),
        ("int4range", "'[1,5)'", "text", "[1,5)"),
        ("bigint[]", "'{1,NULL,9007199254740993}'", "list of int64", [1, None, 2**53 + 1]),
        ("text[]", "'{}'", "list of text", []),
        ("numeric[]", "'{1.10,2}'", "list of decimal", ["1.10", "2"]),
        ("date[]", "'{2024-03-01}'", "list of datetime", [date(2024, 3, 1)]),
    ],
    "mysql": [
        *SHARED,
        ("bigint unsigned", "18446744073709551615", "uint64", 2**64 - 1),
        ("int unsigned", "4294967295", "uint32", 2**32 - 1),
        ("decimal(5,0) unsigned", "7", "decimal(5,0)", Decimal(7)),
        ("tinyint(1)", "2", "int32", 2),
        ("bit(1)", "1", "boolean", True),
        ("bit(9)", "256", "uint64", 256),
        ("year", "2024", "int32", 2024),
        ("datetime(6)", f"'{MOMENT}'", "datetime", MOMENT),
        ("timestamp(6) NULL", "from_unixtime(1709258584.123456)", "instant", MOMENT.replace(tzinfo=UTC)),
        ("varbinary(4)", "x'00ff'", "blob", b"\x00\xff"),
        ("enum('a','b')", "'b'", "text", "b"),
        ("json", """'{"n": 1.10}'""", "text", '{"n": 1.10}'),
    ],
}
FOREIGN_SESSIONS = {
    "postgres": ("SET TimeZone = 'Europe/Amsterdam'", "SET DateStyle = 'German'"),
    "mysql": ("SET time_zone = '+08:00'",),
}


@pytest.mark.parametrize("vendor", TYPES)
def test_values_arrive_exactly_and_survive_being_rejected(new_db, vendor):
    db, (declared, given, types, cells) = new_db(vendor), zip(*TYPES[vendor], strict=True)
    db.run(
        f"CREATE TABLE every ({', '.join(f'c{n} {each}' for n, each in enumerate(declared))})",
        f"INSERT INTO every VALUES ({', '.join(given)}), ({', '.join(['NULL'] * len(given))})",
    )
    reader = Reader(db.input("every", session=FOREIGN_SESSIONS[vendor]))
    rows = [tuple(row.values()) for row in reader.read()]
    assert not reader.reasons()
    assert rows == [cells, (None,) * len(cells)]
    [chunk] = reader.chunks
    with source_for(reader.input) as source:
        assert tuple(map(str, source.columns().values())) == types
        assert source.parse(chunk.texts(np.arange(2)).to_pylist(), chunk.row_format).cells == chunk.cells


@pytest.mark.parametrize(
    ("vendor", "type", "good", "bad"),
    [
        ("postgres", "timestamptz", "2024-01-01", "infinity"),
        ("postgres", "date", "2024-01-01", "0044-03-15 BC"),
        ("postgres", "numeric(5,2)", "1", "NaN"),
        ("postgres", "time", "01:00", "24:00:00"),
        ("mysql", "datetime", "2024-01-01", "0000-00-00 00:00:00"),
        ("mysql", "time", "01:00", "-30:00:00"),
    ],
)
def test_a_value_that_fits_no_type_costs_only_its_row(new_db, vendor, type, good, bad):
    db = new_db(vendor)
    db.run(f"CREATE TABLE odd (id integer PRIMARY KEY, value {type})")
    db.insert("odd", [(1, good), (2, bad), (3, None)])
    reader = Reader(db.input("odd"))
    assert reader.values("id") == [1, 3]
    assert f"column 'value' holds '{bad}'" in reader.reasons()[2]
    assert reader.chunks[0].texts(np.array([1])).to_pylist() == [f'{{"id": 2, "value": "{bad}"}}'.encode()]


def test_copy_gives_the_cells_that_a_cursor_does(new_db):
    db = new_db("postgres")
    texts = ["\ufeffmark", "", "NULL", "a,b", 'a"b', "a\nb\r\n", "\r", "\\.", "\\N", "5% %s", None]
    plain = [(of, value) for of, value, *_ in TYPES["postgres"] if of != "bytea" and not of.endswith("[]")]
    plain += [("float8", f"'{each}'") for each in ("Infinity", "-Infinity", "5e-324", "1.7976931348623157e308", "-0")]
    plain += [("boolean", "false"), ("char(4)", "'a'"), ("inet", "'127.0.0.1'"), ("numeric", "'NaN'")]
    db.run("CREATE TABLE notes (note text, id integer PRIMARY KEY)")
    notes = ("NULL" if each is None else f"convert_from('\\x{each.encode().hex()}', 'UTF8')" for each in texts)
    db.run(*(f"INSERT INTO notes VALUES ({each}, {id})" for id, each in enumerate(notes)))
    cells = ", ".join(f"CASE WHEN id > 0 THEN CAST({value} AS {of}) END AS c{n}" for n, (of, value) in enumerate(plain))

    def read(columns):
        query = f"SELECT note{columns} FROM notes WHERE id::text NOT LIKE '%x' ORDER BY id -- 100%"
        reader = Reader(db.input(queries=(query,), session=FOREIGN_SESSIONS["postgres"]))
        reader.read()
        assert not reader.reasons()
        return pa.concat_tables(each.cells for each in reader.chunks)

    with mock.patch.object(postgres_copy, "_blocks", wraps=postgres_copy._blocks) as copies:
        assert read("")["note"].to_pylist() == texts
        assert read(f", {cells}") == read(f", {cells}, ARRAY[1] AS list").drop_columns("list")
    assert copies.call_count == 2


@pytest.mark.parametrize(
    ("query", "session"), [("SELECT 1 AS n", ("SET statement_timeout = '1min'",)), ("SELECT 1 AS n; -- one", ())]
)
def test_a_cursor_reads_where_copy_would_fail(new_db, query, session):
    with mock.patch.object(postgres_copy, "_blocks") as copies:
        assert Reader(new_db("postgres").input(queries=(query,), session=session)).values("n") == [1]
    assert not copies.called


def test_a_query_that_fails_half_way_is_a_fault(new_db):
    db = new_db("postgres")
    with pytest.raises(LoadError, match="division by zero"):
        Reader(db.input(queries=("SELECT 1 / (5000 - n) AS part FROM generate_series(1, 9000) n",))).read()


def test_an_infinite_cursor_stops_the_load_before_it_hides_later_rows(new_db):
    db = new_db("postgres")
    db.run("CREATE TABLE sales (at timestamp)", "INSERT INTO sales VALUES ('2024-01-01'), ('infinity')")
    with pytest.raises(LoadError, match="the cursor column holds a value that is no place in time"):
        Reader(db.input("sales", cursor_column="at")).read()


@pytest.mark.parametrize(
    ("vendor", "type", "values"),
    [
        ("postgres", "timestamptz", ["2024-01-01 00:00:00.000001+08", "2024-01-01 00:00:00.000002+08"]),
        ("postgres", "numeric", ["0.10000000000000000001", "0.10000000000000000002"]),
        ("postgres", "uuid", ["0" * 32, "f" * 32]),
        ("mysql", "timestamp(6)", ["2024-01-01 00:00:00.000001", "2024-01-01 00:00:00.000002"]),
        ("mysql", "bigint unsigned", [2**64 - 2, 2**64 - 1]),
        ("mysql", "decimal(30,20)", ["0.10000000000000000001", "0.10000000000000000002"]),
    ],
)
def test_a_cursor_keeps_every_digit(new_db, vendor, type, values):
    db = new_db(vendor)
    db.run(f"CREATE TABLE sales (place {type}, n integer)")
    reader = Reader(db.input("sales", cursor_column="place", session=FOREIGN_SESSIONS[vendor]))
    for n, value in enumerate([*values, values[1]]):
        db.insert("sales", [(value, n)])
        assert reader.values("n") == [n]


def test_a_query_with_json_is_ordered_by_what_can_be(new_db):
    db = new_db("postgres")
    reader = Reader(db.input(queries=("SELECT 1 AS n, '{}'::json AS body",), cursor_column="n"))
    assert reader.read() == [{"n": 1, "body": "{}"}]


@pytest.mark.parametrize(("vendor", "type"), [("postgres", "timestamptz"), ("mysql", "timestamp")])
def test_a_window_over_instants_follows_the_clock_change(new_db, vendor, type):
    db, start = new_db(vendor), datetime(2024, 3, 31, tzinfo=ZoneInfo("Europe/Berlin"))
    db.run(f"CREATE TABLE sales (at {type}, n integer)")
    instant = "to_timestamp" if vendor == "postgres" else "from_unixtime"
    db.run(*(f"INSERT INTO sales VALUES ({instant}({start.timestamp() + 3600 * n}), {n})" for n in range(-1, 25)))
    scope = Scope(windows=((start, start + timedelta(days=1)),))
    assert Reader(db.input("sales", time_column="at")).values("n", scope=scope) == list(range(23))


@pytest.mark.parametrize(
    ("vendor", "endless"),
    [
        ("postgres", "SELECT generate_series(1, 1e12::bigint) AS seq"),
        ("mysql", "SELECT seq FROM seq_1_to_999999999999"),
    ],
)
def test_rows_are_streamed_and_the_rest_is_abandoned(new_db, vendor, endless):
    input = new_db(vendor).input(queries=(endless,), limit=3)
    with source_for(input) as source:
        assert list(source.columns()) == ["seq"]
    assert Reader(input).values("seq") == [1, 2, 3]


@pytest.mark.parametrize("vendor", TYPES)
def test_the_first_jdbc_url_that_connects_is_used(new_db, vendor, monkeypatch):
    db = new_db(vendor)
    monkeypatch.setenv("DB_PASSWORD", db.url.password)
    closed = db.jdbc().replace(str(db.url.port), str(free_port()))
    bare = db.jdbc("?useSSL=false&characterEncoding=utf8").replace(f"/{db.url.database}", "")
    login = {"username": db.url.username, "password": "${DB_PASSWORD}", "database": db.url.database}
    db.run("CREATE TABLE one (n integer)", "INSERT INTO one VALUES (1)")
    assert Reader(db.input("one", urls=(closed, bare), **login)).read() == [{"n": 1}]


@pytest.mark.parametrize("vendor", TYPES)
def test_a_refused_login_and_missing_tls_are_told_without_the_password(new_db, vendor):
    db = new_db(vendor)
    tls = db.jdbc("?ssl=true" if vendor == "postgres" else "?sslMode=REQUIRED")
    for url, password, cause in [(db.jdbc(), "s3cr@t", "denied|authentication"), (tls, db.url.password, "SSL")]:
        with pytest.raises(LoadError, match=cause) as raised:
            Reader(db.input("one", urls=(url,), username=db.url.username, password=password)).read()
        assert password not in str(raised.value)


def test_jdbc_habits_of_mysql_are_kept(new_db):
    db = new_db("mysql")
    db.run("CREATE TABLE flags (up boolean, at time, day date)")
    db.insert("flags", [(1, "01:00", "0000-00-00"), (2, None, "2024-01-01")])
    login = {"username": db.url.username, "password": db.url.password}
    reader = Reader(db.input("flags", urls=(db.jdbc("?zeroDateTimeBehavior=convertToNull"),), **login))
    assert reader.read() == [{"up": True, "at": time(1), "day": None}]
    assert "column 'up' holds '2'" in reader.reasons()[2]
    assert Reader(db.input("flags", urls=(db.jdbc("?tinyInt1isBit=false"),), **login)).values("up") == [2]


@pytest.mark.parametrize("in_url", [False, True])
def test_mysql_conditions_follow_the_sessions_own_zone(new_db, in_url):
    db, midnight = new_db("mysql"), datetime(2024, 3, 1, 16, tzinfo=UTC)
    db.run("CREATE TABLE sales (at timestamp, n integer)")
    db.run(*(f"INSERT INTO sales VALUES (from_unixtime({midnight.timestamp() + 3600 * n}), {n})" for n in (-1, 0, 1)))
    login = {"username": db.url.username, "password": db.url.password}
    zone = {"session": ("SET time_zone = '+08:00'",)}
    if in_url:
        zone = {"urls": (db.jdbc("?sessionVariables=time_zone='%2B08:00'"),), **login}
    input = db.input("sales", where="at >= '2024-03-02'", time_column="at", **zone)
    assert Reader(input).values("at") == [midnight, midnight + timedelta(hours=1)]
    assert Reader(input).values("n", scope=Scope(windows=((midnight, midnight + timedelta(hours=1)),))) == [0]


def test_a_timestamp_that_a_named_zone_shows_twice_is_not_guessed(new_db):
    db, change = new_db("mysql"), datetime(2024, 10, 27, 1, tzinfo=UTC)
    db.run(  # As much of the zone as mariadb-tzinfo-to-sql would store for that autumn.
        "INSERT INTO mysql.time_zone VALUES (1, 'N')",
        "INSERT INTO mysql.time_zone_name VALUES ('Europe/Berlin', 1)",
        "INSERT INTO mysql.time_zone_transition_type VALUES (1, 0, 3600, 0, 'CET'), (1, 1, 7200, 1, 'CEST')",
        f"INSERT INTO mysql.time_zone_transition VALUES (1, 1711846800, 1), (1, {change.timestamp()}, 0)",
        "CREATE TABLE sales (at timestamp)",
        *(f"INSERT INTO sales VALUES (from_unixtime({change.timestamp() + 3600 * n}))" for n in (-2, 0, 2)),
    )
    reader = Reader(db.input("sales", session=("SET time_zone = 'Europe/Berlin'",)))
    assert reader.values("at") == [change - timedelta(hours=2), change + timedelta(hours=2)]
    assert "2024-10-27 02:00:00" in reader.reasons()[2]


def test_a_connection_lost_half_way_is_a_fault_and_not_the_end(new_db):
    db = new_db("postgres")
    with source_for(db.input(queries=("SELECT generate_series(1, 1000000), repeat('x', 100000)",))) as source:
        chunks = source.read(source.splits()[0], None, 10)
        next(chunks)
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        db.run(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        with pytest.raises(LoadError, match=r"terminating|closed"):
            list(chunks)
