"""A project whose files, table and mapping are edited at random, and what a fresh load of it gives."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support import write

SCHEMA = """
schema.propertyKey("name").asText().ifNotExist().create();
schema.propertyKey("code").asText().ifNotExist().create();
schema.propertyKey("tons").asLong().ifNotExist().create();
schema.propertyKey("depth").asInt().ifNotExist().create();
schema.propertyKey("calls").asText().valueList().ifNotExist().create();
schema.vertexLabel("port").properties("name", "code", "tons", "depth", "calls").primaryKeys("name")
      .nullableKeys("code", "tons", "depth", "calls").ifNotExist().create();
schema.edgeLabel("route").link("port", "port").properties("tons", "calls").nullableKeys("tons", "calls")
      .ifNotExist().create();
schema.edgeLabel("feeds").link("port", "port").ifNotExist().create();
"""
PORTS = [f"p{number}" for number in range(7)]
HEADERS = {"ports": "name,code,tons,calls", "routes": "from,to,tons,calls"}


class World:
    """Two folders and a table. Both the port files and the table give ports, and the table has a foreign key."""

    def __init__(self, random, folder):
        self.random, self.folder = random, Path(folder)
        self.kind = random.choice(["snapshot", "snapshot", "inbox"])
        self.missing = random.choice(["reject", "wait", "create"])
        self.by_code = self.missing != "create" and random.random() < 0.25
        self.unique = random.random() < 0.25
        self.cursor = random.random() < 0.7
        self.strategies = {"tons": "SUM", "calls": "APPEND"}
        self.renamed_code, self.table_first = None, False
        self.files = {"ports": {}, "routes": {}}
        self.archived = {"ports": {}, "routes": {}}
        self.clock = self.serial = 0
        self.folder.mkdir(parents=True)
        self.sql("create table harbour(name text primary key, hub text, depth integer, changed integer)")
        for _ in range(2):
            self.add_file("ports"), self.add_file("routes"), self.put_table_row()
        self.save()

    def edit(self):
        """Make one change, and say which."""
        folder = self.random.choice(list(self.files))
        edits = [self.add_file, self.append, self.change_row, self.change_row, self.remove_row, self.insert_row]
        edits += [
            self.shuffle,
            self.remove_file,
            self.rename,
            self.put_table_row,
            self.put_table_row,
            self.delete_table_row,
        ]
        edits += [self.rewrite_under_a_new_name] * 2 * (self.kind == "snapshot")
        # Archived rows would keep their old values, which no fresh load can show.
        edits += [] if any(self.archived.values()) else [self.edit_mapping, self.edit_mapping]
        chosen = self.random.choice(edits)
        chosen(folder)
        self.save()
        return f"{chosen.__name__} {folder}"

    def copy_to(self, folder):
        """What the inputs stand for: in an inbox, also the files that are gone."""
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns("failure-data"))
        for name, files in self.archived.items():
            write({f"{name}/{file}": self._text(name, rows) for file, rows in files.items()}, folder)

    def add_file(self, folder):
        self.files[folder][self._new_name()] = [self._row(folder) for _ in range(self.random.randint(1, 5))]

    def append(self, folder):
        self._some_rows(folder).append(self._row(folder))

    def change_row(self, folder):
        rows = self._some_rows(folder)
        row, column = self.random.choice(rows), self.random.randrange(4)
        row[column] = self._row(folder)[column]

    def remove_row(self, folder):
        if len(rows := self._some_rows(folder)) > 1:
            rows.pop(self.random.randrange(len(rows)))

    def insert_row(self, folder):
        rows = self._some_rows(folder)
        rows.insert(self.random.randrange(len(rows)), self._row(folder))

    def shuffle(self, folder):
        self.random.shuffle(self._some_rows(folder))

    def remove_file(self, folder):
        if len(self.files[folder]) > 1:
            name = self.random.choice(sorted(self.files[folder]))
            rows = self.files[folder].pop(name)
            if self.kind == "inbox":
                self.archived[folder][name] = rows

    def rename(self, folder):
        self.files[folder][self._new_name()] = self.files[folder].pop(self.random.choice(sorted(self.files[folder])))

    def rewrite_under_a_new_name(self, folder):
        """As a lake table does. Most of the rows only move."""
        rows = self.files[folder].pop(self.random.choice(sorted(self.files[folder])))
        self.files[folder][self._new_name()] = [*rows[1:], self._row(folder)]

    def put_table_row(self, _=None):
        """Most commits are later than all others. Some share the last cursor value, and some commit late."""
        self.clock += self.random.choice([0, 1, 1])
        name, late = self.random.choice(PORTS), self.random.random() < 0.25
        known = self.sql("select changed from harbour where name = ?", name)
        changed = self.random.randint(0, self.clock) if late and not known else self.clock
        row = name, self.random.choice([*PORTS, None]), self.random.randrange(9), changed
        self.sql("insert or replace into harbour values (?, ?, ?, ?)", *row)

    def delete_table_row(self, _=None):
        if len(names := self.sql("select name from harbour order by name")) > 1:
            self.sql("delete from harbour where name = ?", *self.random.choice(names))

    def edit_mapping(self, _=None):
        match self.random.randrange(5):
            case 0:
                self.strategies["tons"] = self.random.choice(["SUM", "BIGGER", "OVERRIDE"])
            case 1:
                self.renamed_code = self.random.choice([None, "a", "b"])
            case 2:
                self.table_first = not self.table_first
            case 3:
                self.unique = not self.unique
            case _:
                self.missing = self.random.choice(["reject", "wait", *["create"] * (not self.by_code)])

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.folder / "harbours.sqlite")) as database, database:
            return database.execute(statement, values).fetchall()

    def save(self):
        for name, files in self.files.items():
            for path in (self.folder / name).glob("*.csv"):
                if path.name not in files:
                    path.unlink()
            texts = {f"{name}/{file}": self._text(name, rows) for file, rows in files.items()}
            paths = {file: self.folder / file for file in texts}
            write({f: t for f, t in texts.items() if not paths[f].exists() or paths[f].read_text() != t}, self.folder)
        write({"schema.groovy": SCHEMA, "struct.json": self._mapping(), "pipeline.yaml": self._settings()}, self.folder)

    def _mapping(self):
        def files(name):
            return {"type": "file", "path": name, "format": "CSV"}

        codes = {"value_mapping": {"code": {self.renamed_code: "z"}}} if self.renamed_code else {}
        port = {"label": "port", "update_strategies": self.strategies, "null_values": [""], **codes}
        route = {"label": "route", "source": ["from"], "target": ["to"], "update_strategies": self.strategies}
        ports = {"id": "ports", "input": files("ports"), "vertices": [port]}
        table = {
            "id": "table",
            "input": {"type": "jdbc", "vendor": "sqlite", "url": "sqlite:///harbours.sqlite", "table": "harbour"},
            "vertices": [{"label": "port", "selected": ["name", "depth"]}],
            "edges": [{"label": "feeds", "source": ["name"], "target": ["hub"], "selected": ["name", "hub"]}],
        }
        routes = {"id": "routes", "input": files("routes"), "edges": [route | {"null_values": [""]}]}
        return {"version": "2.0", "structs": [table, ports, routes] if self.table_first else [ports, table, routes]}

    def _settings(self):
        structs = {
            "ports": {"kind": self.kind, "rules": [{"property": "code", "unique": True}] * self.unique},
            "routes": {
                "kind": self.kind,
                "endpoints": {"missing": self.missing} | ({"target_by": "code"} if self.by_code else {}),
            },
            "table": {"kind": "snapshot"} | ({"cursor_column": "changed"} if self.cursor else {}),
        }
        limits = dict.fromkeys(("read_errors", "parse_errors", "insert_errors"), 9999)
        return {"name": "world", "mapping": "struct.json", "limits": limits, "structs": structs}

    def _row(self, folder):
        choose = self.random.choice
        self.serial += 1  # No two files are alike, or one would count as the other, moved.
        second = choose("abcde") if folder == "ports" or self.by_code else choose(PORTS)
        return [
            choose(PORTS),
            second if folder == "routes" else choose([second, ""]),
            choose(["", "x", *"123456789"]),
            f"c{self.serial}",
        ]

    def _some_rows(self, folder):
        return self.files[folder][self.random.choice(sorted(self.files[folder]))]

    def _new_name(self):
        self.serial += 1
        return f"{self.random.choice('abcxyz')}{self.serial}.csv"

    @staticmethod
    def _text(folder, rows):
        return "".join(f"{line}\n" for line in [HEADERS[folder], *map(",".join, rows)])
