"""URLs, statements and types, for the databases that have no server here too. Nothing connects."""

from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace
from uuid import UUID

import oracledb
import pytest
import sqlalchemy as sa

from graph_assets.errors import ConfigError
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.sources import source_for
from graph_assets.sources.sql.database import servers_of
from graph_assets.sources.sql.statements import Relation, bound, column
from graph_assets.sources.sql.vendors import BigQuery, Oracle
from graph_assets.sources.typed.columns import UNFIT, table_of

DESCRIPTOR = "(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=db)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=shop)))"


def input_of(url, **settings):
    return SqlInput(vendor="any", urls=(url,), tables=("ports",), **settings)


@pytest.mark.parametrize(
    ("given", "database", "expected"),
    [
        ("jdbc:mysql://db:3307/shop?useUnicode=true", "other", "mysql+pymysql://db:3307/shop"),
        ("jdbc:mysql://db?useSSL=false", "shop", "mysql+pymysql://db/shop"),
        ("jdbc:mariadb://ann:a%40b@[::1]:3306/", "shop", "mysql+pymysql://ann:a%40b@[::1]:3306/shop"),
        ("jdbc:mysql:loadbalance://a,b:2/shop", None, "mysql+pymysql://a/shop mysql+pymysql://b:2/shop"),
        ("jdbc:postgresql:shop", None, "postgresql+psycopg:///shop"),
        (
            "JDBC:PostgreSQL://db/shop?user=ann&password=x&ssl=true&currentSchema=a,b&prepareThreshold=0",
            None,
            "postgresql+psycopg://ann:x@db/shop?options=-csearch_path%3Da%2Cb&sslmode=verify-full",
        ),
        ("jdbc:postgresql://db/shop?ssl", None, "postgresql+psycopg://db/shop?sslmode=verify-full"),
        (
            "jdbc:postgresql://db/shop?channelBinding=require&gssEncMode=require&targetServerType=primary",
            None,
            "postgresql+psycopg://db/shop?channel_binding=require&gssencmode=require&target_session_attrs=read-write",
        ),
        ("postgres://db:5432?sslmode=require", "shop", "postgresql+psycopg://db:5432/shop?sslmode=require"),
        ("jdbc:oracle:thin:@db:1521", "orcl", "oracle+oracledb://db:1521/orcl"),
        ("jdbc:oracle:thin:ann/x@db:1521:orcl", "other", "oracle+oracledb://ann:x@db:1521/orcl"),
        ("jdbc:oracle:thin:@//db:1521/shop.lan", "other", "oracle+oracledb://db:1521?service_name=shop.lan"),
        ("jdbc:sqlserver://db:1433;encrypt=false", "shop", "mssql+pymssql://db:1433/shop"),
        (
            "jdbc:sqlserver://db;DatabaseName=shop;user=ann;password={a;}}b};encrypt=false;",
            None,
            "mssql+pymssql://ann:a%3B%7Db@db/shop",
        ),
        ("jdbc:sqlserver://;serverName=db;instanceName=two;encrypt=false", None, "mssql+pymssql://db\\two"),
        ("jdbc:jtds:sqlserver://db:1433/shop", None, "mssql+pymssql://db:1433/shop"),
        ("jdbc:bigquery://api;ProjectId=p;OAuthPvtKeyPath=k.json", "d", "bigquery://p/d?credentials_path=k.json"),
        ("jdbc:sqlite:data/shop.db", None, "sqlite+pysqlite:///data/shop.db"),
    ],
)
def test_urls_are_translated(given, database, expected):
    servers = servers_of(input_of(given, database=database))
    assert " ".join(each.url.render_as_string(hide_password=False) for each in servers) == expected


@pytest.mark.parametrize(
    ("url", "part"),
    [
        ("jdbc:oracle:thin:@db:1521:orcl", "(SID=orcl)"),
        ("jdbc:oracle:thin:@//db:1521/shop", "(SERVICE_NAME=shop)"),
        ("jdbc:oracle:thin:@tcps://db:2484/shop", "tcps://db:2484/shop"),
        (f"jdbc:oracle:thin:@{DESCRIPTOR}", DESCRIPTOR),
    ],
)
def test_oracle_is_given_the_right_address(url, part):
    [server] = servers_of(input_of(url, database="other"))
    assert part in server.url.get_dialect()(dbapi=oracledb).create_connect_args(server.url)[1]["dsn"]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("jdbc:mysql://db/shop?trustCertificateKeyStoreUrl=file:s3cret", "trustcertificatekeystoreurl"),
        ("jdbc:mysql://db/shop?sslMod=s3cret", "sslmod"),
        ("jdbc:mysql://db/shop?sslMode=s3cret", "sslmode"),
        ("jdbc:mysql://db/shop?useSSL=ture", "usessl"),
        ("jdbc:mysql://db/shop?zeroDateTimeBehavior=round", "zerodatetimebehavior"),
        ("jdbc:mysql://db/shop?maxRows=10", "maxrows"),
        ("jdbc:mysql://db/shop?tlsVersions=TLSv1.3", "tlsversions"),
        ("jdbc:mariadb://db/shop?timezone=Asia/Tokyo", "timezone"),
        ("jdbc:postgresql://db/shop?sslfactory=com.example.Pinned", "sslfactory"),
        ("jdbc:oracle:thin:@tcps://db/shop?wallet_location=s3cret", "wallet_location"),
        ("jdbc:oracle:thin:@//db/shop?oracle.net.encryption_client=REQUIRED", "oracle.net.encryption_client"),
        ("jdbc:sqlserver://db;encrypt=false;integratedSecurity=true", "integratedsecurity"),
        ("jdbc:sqlserver://db;encrypt=false;columnEncryptionSetting=Enabled", "columnencryptionsetting"),
        ("jdbc:bigquery://api;ProjectId=p;OAuthAccessToken=s3cret", "oauthaccesstoken"),
    ],
)
def test_a_property_that_bears_on_security_or_values_is_not_ignored(url, name):
    [problem] = source_for(input_of(url)).problems()
    assert f"JDBC property '{name}' is not supported" in problem.message
    assert "s3cret" not in str(problem)


def test_the_usual_tuning_properties_are_ignored():
    usual = (
        "useUnicode=true&characterEncoding=utf8&serverTimezone=Asia/Shanghai&autoReconnect=true&useCursorFetch=true"
        "&rewriteBatchedStatements=true&allowPublicKeyRetrieval=true&allowMultiQueries=true&socketTimeout=1000"
        "&initialTimeout=2&cachePrepStmts=true&failOverReadOnly=false&enabledTLSProtocols=TLSv1.2"
    )
    [server] = servers_of(input_of(f"jdbc:mysql://db/shop?{usual}"))
    assert not server.url.query


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("jdbc:db2://ann:s3cret@db/shop", "JDBC URLs of db2 are not understood"),
        ("jdbc:mysql://db:s3cret/shop", "no JDBC URL of mysql"),
        ("jdbc:oracle:s3cret", "no JDBC URL of oracle"),
        ("db/s3cret", "neither a JDBC nor a SQLAlchemy URL"),
        ("postgresql://ann:a@s3cret@db/shop", "%40"),
        ("nosuch://ann:s3cret@db", "no driver for 'nosuch'"),
        ("mysql://db:${NO_SUCH_PORT}", "is not set"),
    ],
)
def test_a_bad_url_is_told_without_quoting_it(url, message):
    with pytest.raises(ConfigError, match=message) as raised:
        servers_of(input_of(url))
    assert "s3cret" not in str(raised.value)


def test_a_missing_sqlite_file_is_a_problem_and_is_not_created(tmp_path):
    [problem] = source_for(input_of(f"sqlite:///{tmp_path}/absent.db")).problems()
    assert "absent.db does not exist" in problem.message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("scheme", "rows", "first", "remainder"),
    [
        ("oracle+oracledb", 'FROM shop."Ports" WHERE "id" >= :param_1 ORDER BY "id"', "FETCH FIRST", 'mod("id", 10)'),
        ("mssql+pymssql", "FROM shop.[Ports] WHERE [id] >= %(param_1)s ORDER BY [id]", "SELECT TOP", "[id] % 10"),
        ("bigquery", "FROM `shop`.`Ports` WHERE `id` >= %(param_1)s ORDER BY `id`", "LIMIT", "MOD(`id`, 10)"),
    ],
)
def test_statements_are_in_each_vendors_sql(scheme, rows, first, remainder):
    dialect = sa.make_url(f"{scheme}://").get_dialect()(paramstyle="named" if "oracle" in scheme else "pyformat")

    def sql(statement):
        return " ".join(str(statement.compile(dialect=dialect)).split())

    relation, key = Relation(sa.table("Ports", schema="shop")), column("id")
    assert sql(relation.rows(key >= bound(5), order=[key])) == f"SELECT * {rows}"
    assert first in sql(relation.rows().limit(1))
    assert remainder in sql(relation.ranges(key, 10))
    assert "FROM ( SELECT 1 AS id FROM dual ) q WHERE" in sql(Relation(query="SELECT 1 AS id FROM dual;").rows(key > 0))


def built(specs, values):
    table = table_of(([each] for each in values), dict(enumerate_names(specs)))
    cells = [column[0].as_py() for column in table.drop_columns([UNFIT]).columns]
    return [each["text"] if isinstance(each, dict) else each for each in cells], table[UNFIT][0].as_py()


def enumerate_names(specs):
    return ((str(index), spec) for index, spec in enumerate(specs))


def test_oracle_numbers_keep_their_digits_and_a_lost_zone_is_refused():
    number, noon = oracledb.DB_TYPE_NUMBER, datetime(2024, 3, 1, 12)
    columns = [
        (number, 18, 0, Decimal(10**17 + 1)),
        (number, 30, 0, Decimal(10**29 + 1)),
        (number, 0, -127, Decimal("1E+40")),
        (oracledb.DB_TYPE_DATE, None, None, noon),
        (oracledb.DB_TYPE_TIMESTAMP_TZ, None, None, noon),
    ]
    specs = Oracle().specs(SimpleNamespace(description=[("C", each[0], 0, 0, *each[1:3]) for each in columns]))
    assert [str(each.type) for each in specs] == ["int64", "decimal(30,0)", "decimal", "datetime", "instant"]
    cells, unfit = built(specs, [each[3] for each in columns])
    assert (cells, unfit) == ([10**17 + 1, 10**29 + 1, str(10**40), noon, None], '{"4": "2024-03-01 12:00:00"}')


def test_bigquery_types_include_arrays_and_records():
    from google.cloud.bigquery import SchemaField

    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    fields = [("INTEGER", "REPEATED"), ("BIGNUMERIC", "NULLABLE"), ("TIMESTAMP", "NULLABLE"), ("RECORD", "NULLABLE")]
    rows = SimpleNamespace(schema=[SchemaField("c", *each) for each in fields])
    specs = BigQuery().specs(SimpleNamespace(_query_rows=rows))
    assert [str(each.type) for each in specs] == ["list of int64", "decimal", "instant", "text"]
    assert built(specs, [[1, 2], Decimal("0.10"), noon, {"a": 1}]) == ([[1, 2], "0.10", noon, '{"a":1}'], None)


def test_sql_server_values_decide_their_columns():
    offset = datetime.fromisoformat("2024-03-01T12:00:00+05:30")
    values = [True, 2**63 - 1, Decimal("9.5000"), offset, UUID(int=10), b"\xff"]
    assert built([None] * 6, values) == ([True, 2**63 - 1, "9.5000", offset, str(UUID(int=10)), b"\xff"], None)
