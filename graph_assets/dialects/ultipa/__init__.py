"""The YAML of Ultipa Transporter's importer, versions 4 and 5."""

import collections.abc as abc
from pathlib import Path

from graph_assets.dialects import pipeline_name
from graph_assets.dialects.paths import resolve
from graph_assets.dialects.ultipa.binder import EntryBinder
from graph_assets.dialects.ultipa.config import Config, ImportMode, Settings, read_config
from graph_assets.dialects.ultipa.inputs import EntryInput, EntryReader, distinct, given
from graph_assets.dialects.ultipa.types import value_format
from graph_assets.dialects.validation import place_of
from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import EndpointRule, Mapping, MissingEndpoint, Strategy, WriteRule
from graph_assets.plan.plan import Address, Limits, Plan, Struct
from graph_assets.plan.schema import Kind, Schema
from graph_assets.plan.value_format import EpochUnit

_WRITE_RULES = {
    ImportMode.INSERT: WriteRule(Operation.CREATE),
    ImportMode.UPSERT: WriteRule(Operation.UPSERT, Strategy.OVERRIDE),
    ImportMode.OVERWRITE: WriteRule(Operation.UPSERT, Strategy.REPLACE, erases=True),
}
_LARGEST_MEGABYTES = 4096  # Version 5 gives maxPacketSize in megabytes, and version 4 in bytes.


def read_plan(path: Path, text: str, schema: Path | None, parameters: abc.Mapping[str, str]) -> Plan:
    warnings = [f"{schema}: a schema file has no effect on an Ultipa mapping"] if schema else []
    config = read_config(text, str(path), warnings)
    if not config.nodes and not config.edges:
        raise ConfigError(Problem(str(path), "there is nothing to load", "Add entries to nodeConfig or edgeConfig."))
    problems: list[Problem] = []
    found: list[tuple[EntryInput, Mapping]] = []
    for kind, entries in ((Kind.VERTEX, config.nodes), (Kind.EDGE, config.edges)):
        for index in range(len(entries)):
            reader = EntryReader(config, path, kind, index, warnings)
            try:
                found += [(each, _mapping(reader, each)) for each in reader.readings()]
            except ConfigError as error:
                problems += error.problems
    if problems:
        raise ConfigError(*problems)
    settings = config.settings
    zone = settings.timezone or settings.timezone_v5 or "local"
    spelled = value_format(zone, EpochUnit(settings.timestamp_unit or EpochUnit.BY_SIZE))
    ids = distinct(reading.name for reading, _ in found)
    return Plan(
        name=pipeline_name(path),
        structs=tuple(
            Struct(name, reading.input, (mapping,), spelled, bind_ahead=True)
            for name, (reading, mapping) in zip(ids, found, strict=True)
        ),
        state_folder=path.absolute().with_suffix("" if path.suffix else ".state"),
        limits=Limits(errors=1 if settings.stop_when_error else None),
        address=_address(config, path),
        warnings=tuple(warnings),
    )


def _mapping(reader: EntryReader, reading: EntryInput) -> Mapping:
    settings = reader.config.settings
    place = f"{place_of(str(reader.path), reader.steps)} (schema {reading.schema!r})"
    if reading.schema.startswith("~"):
        raise ConfigError(Problem(place, "a schema's name cannot start with ~"))
    binder = EntryBinder(place, reading.matching, reading.listed)
    mapping = Mapping(
        reading.schema,
        reader.kind,
        reading.schema,
        binder,
        write=_WRITE_RULES[settings.import_mode],
        endpoints=EndpointRule(MissingEndpoint.CREATE if settings.create_nodes else MissingEndpoint.REJECT),
    )
    binder.bind(mapping, None, Schema())  # Finds the mistakes that show without the input.
    return mapping


def _address(config: Config, path: Path) -> Address | None:
    server = config.server
    if not server.host:
        return None
    hosts = ",".join(host.strip() for host in server.host.split(","))
    scheme = "ultipa+tls" if hosts.startswith("https://") else "ultipa"
    options = {
        "username": server.username,
        "password": server.password,
        "ca_file": server.crt and resolve(server.crt, path),
        "create": str(config.settings.yes).lower(),
        **_request_limits(config.settings),
    }
    return Address(f"{scheme}://{hosts.replace('https://', '')}/{server.graphset}", given(options))


def _request_limits(settings: Settings) -> dict[str, str | None]:
    size = settings.max_packet_size or 0
    limits = {"batch": settings.batch_size, "packet_bytes": size << 20 if size <= _LARGEST_MEGABYTES else size}
    return {name: str(value) for name, value in limits.items() if value}
