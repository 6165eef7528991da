"""What each entry reads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PurePosixPath

from graph_assets.dialects.paths import resolve
from graph_assets.dialects.ultipa.config import Config, Driver, Entry, Mode
from graph_assets.dialects.ultipa.databases import sql_input
from graph_assets.dialects.ultipa.fields import Matching, Pick
from graph_assets.dialects.validation import Steps, place_of
from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.graphs import NEO4J_IDS, Neo4jInput
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.inputs.text import Format, Header, Ragged, TextLayout
from graph_assets.plan.plan import Address
from graph_assets.plan.schema import Kind
from graph_assets.sources import source_for

_SECTIONS = {Kind.VERTEX: "nodeConfig", Kind.EDGE: "edgeConfig"}
_SUFFIXES = {Kind.VERTEX: ".node.csv", Kind.EDGE: ".edge.csv"}
_FILE_MODES = (Mode.CSV, Mode.JSON, Mode.JSONL, None)
_JSON = TextLayout(format=Format.JSON)


@dataclass(frozen=True)
class EntryInput:
    """One input, and the schema that its rows go to."""

    name: str  # Of the file, topic or schema. It becomes the struct's id.
    schema: str
    input: Input
    matching: Matching
    listed: tuple[Pick, ...]


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with _2, _3... after those that repeat."""
    wanted = list(names)
    made: list[str] = []
    for name in wanted:
        numbered = (f"{name}_{number}" for number in count(2))
        made.append(next(each for each in numbered if each not in made + wanted) if name in made else name)
    return made


def mode_of(config: Config) -> Mode | None:
    """The kind of source. None: files, each told by its suffix."""
    sections = {
        Mode.SQL: config.sql.host or config.sql.dsn,
        Mode.NEO4J: config.neo4j.host,
        Mode.KAFKA: config.kafka.host,
        Mode.BIGQUERY: config.bigquery.project,
    }
    return config.mode or next((mode for mode, given in sections.items() if given), None)


@dataclass(frozen=True)
class EntryReader:
    """Works out the inputs of one entry. Raises ConfigError."""

    config: Config
    path: Path
    kind: Kind
    index: int
    warnings: list[str]

    @property
    def entry(self) -> Entry:
        return (self.config.nodes if self.kind is Kind.VERTEX else self.config.edges)[self.index]

    @property
    def steps(self) -> Steps:
        return _SECTIONS[self.kind], self.index

    def readings(self) -> list[EntryInput]:
        mode, entry = mode_of(self.config), self.entry
        found = self._folder() if entry.dir and mode in (Mode.CSV, None) else [self._single(mode)]
        limit = entry.limit if entry.limit > 0 else None
        return [replace(each, input=replace(each.input, skip=entry.skip, limit=limit)) for each in found]

    def _single(self, mode: Mode | None) -> EntryInput:
        schema = self._required(self.entry.name, *self.steps, "schema")
        listed = tuple(
            Pick(each.name, each.new_name or each.name, each.type, each.prefix) for each in self.entry.properties
        )
        if mode in _FILE_MODES:
            reading = self._file(mode, schema, listed)
        elif mode is Mode.KAFKA:
            topic = self._required(self.entry.topic, *self.steps, "topic")
            servers = self._required(self.config.kafka.host, "kafka", "host")
            messages = KafkaInput(servers=servers, topic=topic, layout=_JSON, start=self.entry.offset)
            reading = EntryInput(topic, schema, messages, Matching.KEYS, listed)
        elif mode is Mode.NEO4J:
            reading = EntryInput(schema, schema, self._neo4j(listed), Matching.PROPERTIES, listed)
        else:
            query = self._required(self.entry.sql, *self.steps, "sql")
            reading = EntryInput(
                schema, schema, replace(self._database(mode), queries=(query,)), Matching.RESULT, listed
            )
        for number, pick in enumerate(reading.listed):
            self._required(pick.column, *self.steps, "properties", number, "name")
        return reading

    def _file(self, mode: Mode | None, schema: str, listed: tuple[Pick, ...]) -> EntryInput:
        written = self._required(self.entry.file, *self.steps, "file")
        file, files = PurePosixPath(written), self._files(written)
        if mode in (Mode.JSON, Mode.JSONL) or (mode is None and file.suffix.lower() in (".json", ".jsonl")):
            return EntryInput(file.stem, schema, replace(files, layout=_JSON), Matching.KEYS, listed)
        if self.entry.head is not False:
            return EntryInput(file.stem, schema, files, Matching.HEADER, listed)
        if not listed:
            raise self._error((*self.steps, "properties"), "this key is required for a file without a header")
        # The names of system and ignored fields are arbitrary, so they may repeat or be missing.
        names = distinct(pick.column or str(pick.type) for pick in listed)
        layout = replace(files.layout, header=Header.NONE, names=tuple(names))
        listed = tuple(replace(pick, column=name) for pick, name in zip(listed, names, strict=True))
        return EntryInput(file.stem, schema, replace(files, layout=layout), Matching.POSITION, listed)

    def _folder(self) -> list[EntryInput]:
        entry, suffix, place = self.entry, _SUFFIXES[self.kind], place_of(str(self.path), self.steps)
        unused = {"schema": entry.name, "file": entry.file, "properties": entry.properties, "head": entry.head is False}
        self.warnings.extend(f"{place}.{key}: this has no effect beside dir" for key, value in unused.items() if value)
        folder = self._files(entry.dir or "")
        names = sorted(name for name in self._list(folder) if name.endswith(suffix) and name != suffix)
        if not names:
            self.warnings.append(f"{place}.dir: no file's name ends in {suffix}")
        return [
            EntryInput(
                name.removesuffix(".csv"),
                name.removesuffix(suffix),
                replace(folder, paths=(f"{folder.paths[0].rstrip('/')}/{name}",)),
                Matching.HEADER,
                (),
            )
            for name in names
        ]

    def _list(self, folder: FileInput) -> list[str]:
        """List the folder. Only here does building a Plan open an input: each file names a schema, and so an asset."""
        with source_for(folder) as source:
            if problems := source.problems():
                raise ConfigError(*problems)
            try:
                return [PurePosixPath(split.name).name for split in source.splits()]
            except LoadError as error:
                raise self._error((*self.steps, "dir"), str(error)) from error

    def _files(self, written: str) -> FileInput:
        settings, sftp = self.config.settings, self.config.sftp
        layout = TextLayout(
            delimiter=settings.separator,
            quote=None if settings.quotes else '"',
            header=Header.EACH,
            ragged=Ragged.FIT if settings.fit_to_header else Ragged.REJECT,
        )
        if not sftp.host:
            return FileInput(paths=(resolve(written, self.path),), base=str(self.path.absolute().parent), layout=layout)
        login = {"username": sftp.username}
        login |= {"key": self._local(sftp.key)} if sftp.key else {"password": sftp.password}
        remote = written if written.startswith("/") else f"/~/{PurePosixPath(written)}"
        return FileInput(paths=(f"sftp://{sftp.host}{remote}",), layout=layout, connection=given(login))

    def _neo4j(self, listed: tuple[Pick, ...]) -> Neo4jInput:
        section, entry = self.config.neo4j, self.entry
        host = self._required(section.host, "neo4j", "host")
        login = {"username": section.username, "password": section.password, "database": section.database}
        key = "label" if self.kind is Kind.VERTEX else "relationship"
        return Neo4jInput(
            address=Address(host if re.search(r"://|^\$\{\w+\}$", host) else f"neo4j://{host}", given(login)),
            elements=self.kind,
            label=self._required(getattr(entry, key) or entry.label, *self.steps, key),
            where=entry.where,
            ids=tuple(name for name in NEO4J_IDS if any(pick.column == name for pick in listed)),
        )

    def _database(self, mode: Mode) -> SqlInput:
        if mode is Mode.BIGQUERY:
            project = self._required(self.config.bigquery.project, "bigQuery", "projectID")
            options = given({"credentials_path": self._local(self.config.bigquery.cert)})
            return SqlInput(vendor="bigquery", urls=(f"bigquery://{project}",), options=options)
        driver = self._required(self.config.sql.driver if mode is Mode.SQL else mode, "sqlDatabase", "driver")
        try:
            return sql_input(Driver(driver), self.config.sql)
        except ValueError as error:
            raise self._error(("sqlDatabase",), *error.args) from None

    def _local(self, written: str | None) -> str | None:
        return written and resolve(written, self.path)

    def _required(self, value: str | None, *steps: str | int) -> str:
        if not value:
            mode = mode_of(self.config)
            raise self._error(steps, f"this key is required in the mode {mode}" if mode else "this key is required")
        return value

    def _error(self, steps: Steps, message: str, fix: str = "") -> ConfigError:
        return ConfigError(Problem(place_of(str(self.path), steps), message, fix))


def given(settings: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if value}
