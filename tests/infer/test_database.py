import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from graph_assets.infer.database import PASSWORD, without_password
from tests.infer.running import inferred
from tests.support import cli

pytestmark = pytest.mark.usefixtures("workdir")
SHOP = """
CREATE TABLE port (code VARCHAR(9) PRIMARY KEY, name VARCHAR(9) UNIQUE);
CREATE TABLE berth (port VARCHAR(9), place INT, PRIMARY KEY (port, place), FOREIGN KEY (port) REFERENCES port (code));
CREATE TABLE ship (
    id INT PRIMARY KEY, built DATE, price DECIMAL(6, 2), home VARCHAR(9), at_port VARCHAR(9), at_place INT,
    FOREIGN KEY (home) REFERENCES port (name), FOREIGN KEY (at_port, at_place) REFERENCES berth (port, place));
CREATE TABLE calls (
    ship_id INT, port_code VARCHAR(9), week INT, note TEXT, PRIMARY KEY (ship_id, port_code, week),
    FOREIGN KEY (ship_id) REFERENCES ship (id), FOREIGN KEY (port_code) REFERENCES port (code));
CREATE TABLE log (said VARCHAR(9), ship_id INT, FOREIGN KEY (ship_id) REFERENCES ship (id));
INSERT INTO port VALUES ('007', 'Arn'), ('008', 'Bel');
INSERT INTO berth VALUES ('007', 1);
INSERT INTO ship VALUES (1, '2021-03-04', 12.50, 'Bel', '007', 1), (2, NULL, NULL, NULL, NULL, NULL);
INSERT INTO calls VALUES (1, '007', 1, 'calm'), (1, '007', 2, NULL);
INSERT INTO log VALUES ('ahoy', 1), ('avast', 1)
"""


def check_shop(result):
    assert len(result.vertices) == 7
    assert result.vertices["ship/2"] == {"id": 2}
    assert result.vertices["ship/1"].items() >= {"built": "2021-03-04"}.items()
    assert float(result.vertices["ship/1"]["price"]) == 12.5
    assert result.links() == [
        ("berth_port", "berth/007/1", "port/007"),
        ("calls", "ship/1", "port/007"),
        ("calls", "ship/1", "port/007"),
        ("log_ship", "log/ahoy", "ship/1"),
        ("log_ship", "log/avast", "ship/1"),
        ("ship_berth", "ship/1", "berth/007/1"),
        ("ship_home", "ship/1", "port/008"),
    ]
    assert {"week": 1, "note": "calm"} in [edge[3] for edge in result.edges]


def sqlite(script):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(script)
    return "sqlite:///shop.db"


def test_sqlite():
    check_shop(inferred(sqlite(SHOP)))


def test_without_foreign_keys_the_values_decide():
    script = "CREATE TABLE port (id); CREATE TABLE ship (id, port_id); INSERT INTO port VALUES (5);"
    assert inferred(sqlite(f"{script} INSERT INTO ship VALUES (1, 5)")).links() == [("ship_port", "ship/1", "port/5")]


@pytest.mark.servers
@pytest.mark.parametrize("name", ["postgres", pytest.param("mysql", marks=pytest.mark.slow)])
def test_a_server(server, name, monkeypatch):
    url = sa.make_url(server(name).url)
    use = "SET search_path = inferred" if name == "postgres" else "USE inferred"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in ("CREATE SCHEMA inferred", use, *SHOP.split(";")):
            connection.exec_driver_sql(statement)
    monkeypatch.setenv(PASSWORD, url.password)
    result = inferred(server(name).url, "--schema", "inferred")
    check_shop(result)
    assert PASSWORD in result.said
    assert url.password not in result.said + "".join(each.read_text() for each in Path("out").glob("*.*"))
    assert "Did you mean 'inferred'" in cli("infer", server(name).url, "--schema", "infered", "--out", "x").output


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("postgresql://ann:s3%40c:t@db:5432/shop?sslmode=require", "postgresql://ann@db:5432/shop?sslmode=require"),
        ("jdbc:mysql://db:3306/shop?password=a;b&user=ann@x", "jdbc:mysql://db:3306/shop?user=ann@x"),
        ("jdbc:sqlserver://db:1433;user=ann@x;Password={a;b};c=d", "jdbc:sqlserver://db:1433;user=ann@x;c=d"),
        ("jdbc:oracle:thin:ann/secret@db:1521:shop", "jdbc:oracle:thin:ann/@db:1521:shop"),
        ("postgresql://ann:${MINE}@db/shop", "postgresql://ann:${MINE}@db/shop"),
        ("${SHOP_URL}", "${SHOP_URL}"),
    ],
)
def test_a_password_is_taken_out_of_any_url(given, kept):
    assert without_password(given) == kept
