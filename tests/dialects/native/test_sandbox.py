"""Expressions cannot reach files, the network, the clock or randomness."""

import socket
from pathlib import Path

import pytest

from graph_assets.dialects.native import sandbox
from graph_assets.errors import LoadError
from tests.dialects.native.loading import loaded, run

pytestmark = pytest.mark.usefixtures("workdir")


def attempt(expression):
    mapping = {"label": "Bin", "key": "id", "properties": {"x": expression}}
    return {"files": {"a.csv": "id\n1\n"}, "vertices": [mapping]}


@pytest.mark.parametrize(
    "expression",
    [
        "(select content from read_text('a.csv'))",
        "exists (from 'a.csv')",
        "id in (select id from 'a.csv')",
        "read_text('a.csv')",
        "1 from read_csv('a.csv')",
        "1; copy (select 1) to 'written.csv'",
        "1 union all select 2",
        "getenv('HOME')",
        "current_setting('home_directory')",
        "now()",
        "NOW ()::text",
        "main.now()",
        "current_date",
        "current_timestamp::text",
        "list_transform([1], lambda x: today())",
        "age(timestamp '2020-01-01')",
        "ago(interval 1 day)",
        "random()",
        "uuidv7()",
        "nextval('s')",
        "row_number() over ()",
        "count(*)",
        "columns('.*')",
        "unnest([1, 2])",
        "1" + " + 1" * 3000,
        "(" * 2000 + "1" + ")" * 2000,
    ],
    ids=lambda text: text[:40],
)
def test_refused_before_anything_is_written(expression):
    assert "properties.x" in run(**attempt(expression), exit=2)["output"]
    assert not Path("written.csv").exists()


def test_the_only_functions_without_arguments_are_constants():
    """Any other must get its value from outside the row. This notices a release of DuckDB that adds one."""
    bare = sandbox._rows(
        "SELECT lower(function_name) FROM duckdb_functions() WHERE parameters = [] AND varargs IS NULL"
    )
    assert {name for (name,) in bare if sandbox._is_of_the_row(name)} <= {"list_pack", "list_value", "map", "pi"}


def test_the_second_fence_holds_without_the_first():
    Path("secret.txt").write_text("hidden")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.csv"
        for sql in ("(SELECT content FROM read_text('secret.txt'))", f"(SELECT count(*) FROM read_csv('{url}'))"):
            with pytest.raises(sandbox.BadExpression, match=r"(?i)disabled|extension"):
                sandbox.result_type(sql, [])
            with pytest.raises(LoadError):
                sandbox.evaluate(sql, [], 1)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_machines_zone_does_not_show(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    sandbox._database.cache_clear()
    assert loaded(**attempt("hour(timestamptz '2020-01-01 05:00:00+00')"))["Bin/1"]["x"] == 5


def test_a_column_named_like_sql_stays_a_name():
    name = "x'); drop table cells; --"
    mapping = {"label": "Bin", "key": "id", "properties": {"x": f'upper("{name}")', "y": "current_date"}}
    found = loaded({"a.csv": f"id,{name},current_date\n1,'a',b\n"}, vertices=[mapping])
    assert found == {"Bin/1": {"id": "1", "x": "'A'", "y": "b"}}
