"""The SQL readers, on real servers."""

import pytest
import sqlalchemy

from tests.dialects.datax.jobs import ezoo_writer, job, plugin
from tests.support import cli, export, load

pytestmark = [pytest.mark.servers, pytest.mark.usefixtures("workdir")]

COLUMNS = "id bigint, name varchar(20), price decimal(8, 2), ratio double precision, day date, clock time"
VENDORS = {
    "postgres": ("postgresql", "seen timestamp, live boolean, raw bytea", "true", "SET search_path TO public"),
    "mysql": ("mysql", "seen datetime, live bit(1), raw blob", "b'1'", "SET NAMES utf8mb4"),
}


@pytest.fixture(scope="module", params=VENDORS)
def reader(request, server):
    """Makes readers of the tables crate_00 and crate_01."""
    running = server(request.param)
    scheme, more, true, session = VENDORS[request.param]
    engine = sqlalchemy.create_engine(running.url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        for statement in (
            f"CREATE TABLE crate_00 ({COLUMNS}, {more})",
            f"CREATE TABLE crate_01 ({COLUMNS}, {more})",
            "INSERT INTO crate_00 VALUES"
            f" (1, '龙井', 9.5, 0.25, '2020-01-02', '03:04:05', '2020-01-02 23:30:00', {true}, 'abc')",
            "INSERT INTO crate_01 (id, name) VALUES (2, ''), (3, 'third')",
        ):
            connection.exec_driver_sql(statement)

        def make(origin, **parameter):
            url = f"jdbc:{scheme}://127.0.0.1:{running.port}/{engine.url.database}"
            login = {"username": engine.url.username, "password": engine.url.password, "session": [session]}
            return plugin(f"{scheme}reader", **{**login, "connection": [{"jdbcUrl": [url], **origin}], **parameter})

        yield make
        connection.exec_driver_sql("DROP TABLE crate_00, crate_01")
    engine.dispose()


def test_every_column_type_prints_as_in_datax(reader):
    tables = reader({"table": ["crate_[00-01]"]}, column=["*"], where="id < 3", splitPk="id")
    result = cli("load", "-f", job(tables, plugin("streamwriter", fieldDelimiter="|")))
    assert result.stdout.splitlines() == [
        "1|龙井|9.50|0.25|2020-01-02|03:04:05|2020-01-02 23:30:00|true|abc",
        "2||null|null|null|null|null|null|null",
    ], result.output


def test_tables_and_queries_load_a_graph(reader):
    nodes = ezoo_writer(
        "crate",
        "id #{0} int uniqueKey",
        "name #{1} string nodeProperty",
        "price #{2} double nodeProperty",
        "tag #{2}@#{3} string nodeProperty",
        "day #{3} string nodeProperty",
    )
    ends = ("id #{0} string srcUniqueKey", "id #{1} string dstUniqueKey")
    edges = ezoo_writer("under", *ends, labelType="EDGE", srcLabel="crate", dstLabel="crate")
    tables = reader({"table": ["crate_00", "crate_01"]}, column=["id", "upper(name)", "price", "day"])
    pairs = reader({"querySql": ["select a.id, b.id from crate_00 a, crate_01 b where b.name like 'th%'"]})
    assert load("-f", job(pairs, edges, tables, nodes, errorLimit={"record": 0}))["loaded"] == 4
    graph = export()
    assert [each["properties"] for each in graph if each["type"] == "vertex"] == [
        {"id": 1, "name": "龙井", "price": 9.5, "tag": "9.50@2020-01-02", "day": "2020-01-02"},
        {"id": 2, "tag": "@"},
        {"id": 3, "name": "THIRD", "tag": "@"},
    ]
    assert [(each["source"]["key"], each["target"]["key"]) for each in graph if each["type"] == "edge"] == [([1], [3])]


def test_a_wrong_password_is_not_shown(reader):
    path = job(reader({"querySql": ["select 1"]}, password="not-the-password"), plugin("streamwriter"))
    result = cli("load", "-f", path)
    assert result.exit_code in (1, 2)
    assert "password" in result.output
    assert "not-the-password" not in result.output


@pytest.mark.parametrize("query", ["", "?tinyInt1isBit=true&zeroDateTimeBehavior=exception"])
def test_mysqlreader_reads_tinyint_as_a_number_and_a_zero_date_as_null(server, monkeypatch, query):
    engine = sqlalchemy.create_engine(server("mysql").url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE OR REPLACE TABLE states (state tinyint(1), day date, seen timestamp NULL)")
        connection.exec_driver_sql("INSERT INTO states VALUES (1, '2020-01-02', NULL), (2, '0000-00-00', 0)")
    monkeypatch.setenv("SHOP", f"jdbc:mysql://127.0.0.1:{engine.url.port}/shop{query}")
    login = {"username": engine.url.username, "password": engine.url.password}
    states = plugin("mysqlreader", **login, column=["*"], connection=[{"jdbcUrl": ["${SHOP}"], "table": ["states"]}])
    result = cli("load", "-f", job(states, plugin("streamwriter", fieldDelimiter="|")))
    assert result.stdout.splitlines() == ["1|2020-01-02|null", "2|null|null"], result.output
