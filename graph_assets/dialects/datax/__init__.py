"""DataX job JSON. Each entry of `content` is a reader and a writer, and becomes a struct for each of its inputs."""

from collections import abc
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from graph_assets.dialects import pipeline_name
from graph_assets.dialects.datax.ezoo_writer import EzooWriter
from graph_assets.dialects.datax.gdb_reader import GdbReader
from graph_assets.dialects.datax.gdb_writer import GdbWriter
from graph_assets.dialects.datax.job import JobFile, Plugin
from graph_assets.dialects.datax.plugins import Context, Reader, Writer
from graph_assets.dialects.datax.record_writers import Neo4jWriter, StreamWriter, TextWriter
from graph_assets.dialects.datax.sql_reader import MySqlReader, SqlReader
from graph_assets.dialects.datax.stream_reader import StreamReader
from graph_assets.dialects.datax.syntax import read_job
from graph_assets.dialects.datax.text_reader import TextReader
from graph_assets.dialects.validation import validate
from graph_assets.errors import ConfigError, did_you_mean
from graph_assets.plan.plan import Address, Plan, Struct, Transaction

_Plugin = TypeVar("_Plugin", Reader, Writer)

_READERS: dict[str, type[Reader]] = {
    "streamreader": StreamReader,
    "txtfilereader": TextReader,
    "mysqlreader": MySqlReader,
    "postgresqlreader": SqlReader,
    "oraclereader": SqlReader,
    "sqlserverreader": SqlReader,
    "rdbmsreader": SqlReader,
    "gdbreader": GdbReader,
}
_WRITERS: dict[str, type[Writer]] = {
    "EZooDBwriter": EzooWriter,
    "gdbwriter": GdbWriter,
    "streamwriter": StreamWriter,
    "txtfilewriter": TextWriter,
    "neo4jWriter": Neo4jWriter,
}


def read_plan(path: Path, text: str, schema: Path | None, parameters: abc.Mapping[str, str]) -> Plan:
    warnings = [f"{schema}: a DataX job takes no schema file, so this one is not used"] if schema else []
    file = validate(JobFile, read_job(text, str(path), parameters, warnings), str(path), warnings=warnings)
    setting = file.job.setting
    job = Context(
        path, ("job", "content"), file.common.column.value_format, max(1, setting.speed.channel), [], warnings
    )
    structs: list[Struct] = []
    writers: list[Writer] = []
    for index, content in enumerate(file.job.content):
        reader = _plugin(job, (index, "reader"), content.reader, _READERS)
        writer = _plugin(job, (index, "writer"), content.writer, _WRITERS)
        if reader and writer:
            structs += _structs(job, index, reader, writer)
            writers.append(writer)
    transaction = _transaction(job, writers)
    if job.problems:
        raise ConfigError(*job.problems)
    return Plan(
        name=pipeline_name(path),
        structs=tuple(structs),
        state_folder=path.absolute().with_suffix(""),
        limits=setting.limits,
        transaction=transaction,
        address=_address(job, writers),
        warnings=tuple(warnings),
    )


def _plugin(job: Context, at: tuple[int, str], plugin: Plugin, known: dict[str, type[_Plugin]]) -> _Plugin | None:
    model = next((model for name, model in known.items() if name.lower() == plugin.name.lower()), None)
    if model is None:
        job.refuse((*at, "name"), f"{plugin.name!r} is no known {at[1]}", did_you_mean(plugin.name, known))
        return None
    try:
        return validate(model, plugin.parameter, str(job.path), (*job.at, *at, "parameter"), warnings=job.warnings)
    except ConfigError as error:
        job.problems.extend(error.problems)
        return None


def _structs(job: Context, index: int, reader: Reader, writer: Writer) -> list[Struct]:
    reading = reader.reading(replace(job, at=(*job.at, index, "reader", "parameter")), writer.needed)
    mapping = writer.mapping(replace(job, at=(*job.at, index, "writer", "parameter")), reader.width)
    if mapping.sink:
        mapping = replace(mapping, sink=replace(mapping.sink, nulls=reading.nulls))
    return [
        Struct(
            id=f"{index + 1}-{number}" if number > 1 else str(index + 1),
            input=input,
            mappings=(mapping,),
            value_format=job.value_format,
            record=reading.record,
            bind_ahead=reader.width is None and not reading.record,
            kinds=writer.kinds,
        )
        for number, input in enumerate(reading.inputs, 1)
    ]


def _transaction(job: Context, writers: list[Writer]) -> Transaction:
    units = {writer.unit for writer in writers if writer.unit}
    if len(units) > 1:
        job.refuse((), "the writers ask for different transactions", "Make them agree, or split the job.")
    return units.pop() if units else Transaction()


def _address(job: Context, writers: list[Writer]) -> Address | None:
    addresses = [writer.address for writer in writers if writer.address]
    if any(each != addresses[0] for each in addresses):
        job.warn((), "the writers' connection settings differ, but a job writes to one graph: the first writer's")
    return addresses[0] if addresses else None
