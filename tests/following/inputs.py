"""Small inputs and pipelines for the tests of following."""

import sqlite3
from contextlib import closing

from tests.loading.harbour import PORT, project, struct
from tests.support import export, write

FOLDER = [{**struct("ports", [PORT]), "input": {"type": "file", "path": "in"}}]


def kind(name, **more):
    return {"defaults": {"kind": name}, **more}


def ports(*rows):
    return "".join(f"{row}\n" for row in ("name,docks", *rows))


def sql(script):
    with closing(sqlite3.connect("db.sqlite")) as database:
        database.executescript(script)


def table(settings, **input):
    source = {"type": "jdbc", "vendor": "sqlite", "url": "sqlite:///db.sqlite", "table": "port", **input}
    mapping = PORT | {"selected": ["name", "docks"]}
    project(
        structs=[{"id": "ports", "input": source, "vertices": [mapping]}], settings={"structs": {"ports": settings}}
    )


def native(folder=".", **structs):
    write({"pipeline.yaml": {"structs": structs}}, folder)
    return "-f", f"{folder}/pipeline.yaml"


def block(label="port", **more):
    return {"label": label, "key": "name", **more}


def labels():
    return sorted((each["label"], *each["key"]) for each in export())
