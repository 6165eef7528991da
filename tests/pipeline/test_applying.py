from datetime import datetime

import pytest

from graph_assets import ConfigError, read_pipeline
from graph_assets.plan.inputs.files import Compression
from graph_assets.plan.inputs.text import Format
from graph_assets.plan.mapping import MissingEndpoint, RowFilter, Rule
from tests.orchestration.projects import MAPPING, SQL, write, write_pipeline

SQL |= {"username": "u", "password": "p"}
DAILY = {"type": "daily", "start": "2025-01-01"}
SHARDS = {"count": 2, "disjoint_keys": True}


@pytest.fixture
def folder(tmp_path):
    return write_pipeline(tmp_path, mapping=MAPPING)


def structs(folder, **settings):
    return {each.id: each for each in read_pipeline(folder, **settings).plan.structs}


def test_reading_options_reach_the_file_input(folder):
    options = {"separator": "tab", "encoding": "Latin-1", "compression": "GZIP", "title_rows": 2, "path": "p/*.gz"}
    ports = structs(folder, structs={"ports": {**options, "decimal_mark": ",", "date_format": "dd.MM.yyyy"}})["ports"]
    assert (ports.input.layout.delimiter, ports.input.layout.title_rows) == ("\t", 2)
    assert (ports.input.encoding, ports.input.compression) == ("iso8859-1", Compression.GZIP)
    assert ports.input.paths == (str(folder / "p/*.gz"),)
    assert (ports.value_format.decimal_mark, ports.value_format.times.patterns) == (",", ("dd.MM.yyyy",))


def test_yaml_values_stay_as_typed(folder):
    text = "structs:\n  ports:\n    format: xlsx\n    sheet: 2024\n    rules: [{property: name, allowed: [NO, 007]}]"
    write(folder, {"pipeline.yaml": text})
    ports = structs(folder)["ports"]
    assert (ports.input.layout.format, ports.input.layout.sheet) == (Format.XLSX, "2024")
    assert ports.mappings[0].rules == (Rule("name", allowed=("NO", "007")),)


def test_options_reach_sql_and_kafka_inputs(folder):
    table = {"url": "sqlite:///x.db", "cursor_column": "a", "time_column": "b", "split_column": "c", "split_width": 9}
    topic = {"settings": {"sasl.password": "${LATER}"}, "start": "2025-01-02T03:04:05Z"}
    found = structs(folder, structs={"table": table, "topic": topic})
    sql, kafka = found["table"].input, found["topic"].input
    assert (sql.vendor, sql.cursor_column, sql.time_column, sql.split_column) == ("sqlite", "a", "b", "c")
    assert (kafka.settings["sasl.password"], kafka.start) == ("${LATER}", datetime.fromisoformat(topic["start"]))
    assert structs(folder, structs={"topic": {"start": "12"}})["topic"].input.start == 12


def test_defaults_go_where_they_fit_and_lose_to_a_structs_own(folder):
    defaults = {"separator": ";", "endpoints": "wait", "rules": [{"property": "docks", "min": 0}]}
    found = structs(
        folder, defaults=defaults, structs={"cargo": {"separator": "|", "endpoints": {"source_by": "docks"}}}
    )
    assert [found[id].input.layout.delimiter for id in ("ports", "cargo")] == [";", "|"]
    endpoints = found["cargo"].mappings[0].endpoints
    assert (endpoints.missing, endpoints.source_by) == (MissingEndpoint.WAIT, "docks")
    assert {id for id, each in found.items() if each.mappings[0].rules} == {"ports", "table"}


def test_limits_replace_the_mappings(folder):
    limits = read_pipeline(folder, limits={"errors": 7}).plan.limits
    assert (limits.errors, limits.parse_errors, limits.batch_size) == (7, None, 500)
    assert read_pipeline(folder).plan.limits.parse_errors == 1


@pytest.mark.parametrize(
    ("id", "settings", "message"),
    [
        ("prots", {}, "structs.prots: the mapping has no such struct\n  Did you mean 'ports'?"),
        ("ports", {"cursor_column": "a"}, "ports.cursor_column: does not apply to a csv input"),
        ("table", {"sensor": True}, "table.sensor: does not apply to a postgres input"),
        ("ports", {"sheet": "a"}, "Set `format` too"),
        ("ports", {"endpoints": "wait"}, "this struct has no edge mapping"),
        ("cargo", {"endpoints": {"missing": "wait", "label": "crago"}}, "Did you mean 'cargo'?"),
        ("ports", {"date_format": "yyyy-bb"}, "ports.date_format: "),
        ("ports", {"rules": [{"property": "dokcs", "min": 0}]}, "Did you mean 'docks'?"),
        ("ports", {"rules": [{"property": "docks"}]}, "this rule demands nothing"),
        ("ports", {"rules": [{"property": "docks", "min": "few"}]}, "the rule on 'docks' does not suit it"),
        ("ports", {"rules": [{"property": "name", "pattern": "("}]}, "the rule on 'name' does not suit it"),
        ("cargo", {"partitions": "daily"}, "time partitions need a start"),
        ("cargo", {"partitions": DAILY}, "need a date placeholder"),
        ("cargo", {"partitions": {**DAILY, "timezone": "Europe/Olso"}}, "Did you mean 'Europe/Oslo'?"),
        ("cargo", {"partitions": {**DAILY, "end": "2024-01-01"}}, "the end must come after the start"),
        ("cargo", {"partitions": {"type": "monthly", "start": "2025-01-02"}}, "first of a month"),
        ("table", {"partitions": DAILY}, "Set `time_column`"),
        ("topic", {"partitions": DAILY}, "cannot be cut by time"),
        ("table", {"partitions": "per_file"}, "has no files"),
        ("cargo", {"partitions": "per_file", "schedule": "0 6 * * *"}, "loaded by a sensor"),
        ("cargo", {"shards": {"count": 2}}, "must be applied in order"),
        ("cargo", {"shards": SHARDS, "endpoints": "create"}, "could create or release the same element"),
        ("ports", {"shards": SHARDS, "rules": [{"property": "docks", "unique": True}]}, "a `unique` rule"),
        ("table", {"shards": SHARDS}, "Set `split_column` and `split_width`"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(folder, id, settings, message):
    with pytest.raises(ConfigError) as caught:
        read_pipeline(folder, structs={id: settings})
    assert message in str(caught.value)


@pytest.mark.parametrize("defaults", [{"sheet": "a"}, {"rules": [{"property": "nope", "min": 1}]}])
def test_a_default_that_fits_nothing_is_refused(folder, defaults):
    with pytest.raises(ConfigError, match=r"defaults\.\w+: fits none of the structs"):
        read_pipeline(folder, defaults=defaults)


def test_a_zone_and_epoch_dates_reach_any_input(folder):
    times = structs(folder, structs={"table": {"time_zone": "GMT+2", "date_format": "timestamp"}})[
        "table"
    ].value_format.times
    assert (times.zone, times.patterns, times.epoch_text) == ("GMT+2", (), True)
    with pytest.raises(ConfigError, match="no time zone"):
        structs(folder, defaults={"time_zone": "Mars/Base"})


def test_rows_become_the_filter_of_their_label(folder):
    rows = [{"label": "port", "column": "kind", "values": ["sea"]}]
    assert structs(folder, structs={"ports": {"rows": rows}})["ports"].mappings[0].only == RowFilter("kind", ("sea",))
    with pytest.raises(ConfigError, match="only one entry"):
        structs(folder, structs={"ports": {"rows": rows * 2}})
