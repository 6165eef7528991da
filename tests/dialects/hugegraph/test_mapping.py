import json
from pathlib import Path

import pytest

from graph_assets.dialects import read_plan
from graph_assets.dialects.hugegraph.struct import codec_of, quoted_brackets
from graph_assets.errors import ConfigError
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.inputs.text import Header, TextLayout
from graph_assets.plan.schema import Schema
from tests.support import cli, export, load, write

pytestmark = pytest.mark.usefixtures("workdir")

ROOT = Path(__file__).parents[3]
SCHEMA = """
schema.propertyKey("name").create(); schema.propertyKey("coast").create(); schema.propertyKey("docks").asInt().create()
schema.propertyKey("day").asDate().create(); schema.propertyKey("tons").asInt().calcSum().create()
schema.vertexLabel("port").properties("name", "coast", "docks", "day", "tons").primaryKeys("name")
      .nullableKeys("coast", "docks", "day", "tons").create()
schema.vertexLabel("rock").useCustomizeStringId().properties("name").create()
schema.vertexLabel("berth").properties("name", "docks").primaryKeys("name", "docks").create()
schema.edgeLabel("has").link("port", "berth").create()
"""
JDBC = {"type": "jdbc", "vendor": "postgresql", "url": "jdbc:postgresql://db", "database": "d", "table": "t"}
JDBC |= {"username": "u", "password": "hunter2"}
KAFKA = {
    "type": "kafka",
    "bootstrap_server": "k:9092",
    "topic": "t",
    "group": "g",
    "format": "TEXT",
    "header": ["name"],
}
GRAPH = {"type": "graph", "graphspace": "DEFAULT", "graph": "old"}


def file(path="a.csv", **settings):
    return {"type": "file", "path": path, **settings}


def v2(source, **mappings):
    return {"version": "2.0", "structs": [{"input": source, **(mappings or {"vertices": [{"label": "port"}]})}]}


def plan_of(mapping):
    write({"struct.json": mapping, "schema.groovy": SCHEMA})
    return read_plan(Path("struct.json"), Path("schema.groovy"))


def loaded(mapping, files, *flags, exit=0):
    write({"struct.json": mapping, "schema.groovy": SCHEMA, **files})
    return load("-f", "struct.json", "-s", "schema.groovy", *flags, exit=exit)


def properties():
    return [each["properties"] for each in export() if each["type"] == "vertex"]


def test_the_mistakes_of_both_files_come_at_once():
    vertices = [
        {"label": "port", "feild_mapping": {}, "input": file(charset="KLINGON", date_format="yyyy-X")},
        {"label": "port", "selected": ["nme"], "input": file(header=["name"])},
        {"label": "port", "value_mapping": {"a": {"b": None}}, "input": {"type": "ftp"}},
    ]
    write({"struct.json": {"vertices": vertices, "edges": [{"label": "has"}]}, "schema.groovy": "schema.nope()"})
    with pytest.raises(ConfigError) as raised:
        read_plan(Path("struct.json"), Path("schema.groovy"))
    assert [each.place.removeprefix("struct.json: ") for each in raised.value.problems] == [
        *("vertices[0].input.charset", "vertices[0].input.date_format", "vertices[0].feild_mapping"),
        *("vertices[1].selected", "vertices[2].input.type", "vertices[2].value_mapping.a.b"),
        *("edges[0].input", "edges[0].source", "edges[0].target", "schema.groovy:1:8"),
    ]


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        ([], "must be a JSON object"),
        ({}, "neither vertices nor edges"),
        ({"structs": v2(file())["structs"]}, 'Add "version": "2.0"'),
        (v2(file(), vertices=[]), "neither vertices nor edges"),
        (v2(file(skipped_line={"regex": "("})), "no valid regular expression"),
        (v2(file(skipped_line={"regex": "(?!x).*"})), "no look-around"),
        (v2(file(type="hdfs")), "core_site_path"),
        (v2(file(type="hdfs", core_site_path="c", kerberos_config={"enable": True, "keytab": "k"})), "principal"),
        (v2(JDBC | {"table": None}), "table or custom_sql"),
        (v2(JDBC | {"vendor": "MYSQL", "schema": "other"}), "must equal database"),
        (v2(JDBC | {"vendor": "SQLSERVER"}), "needs schema"),
        (v2(KAFKA | {"header": None}), "needs a header"),
        ({"version": 2.0, "structs": [{"input": GRAPH}, *v2(file())["structs"]]}, "cannot be mixed"),
    ],
)
def test_mistakes(mapping, words):
    with pytest.raises(ConfigError) as raised:
        plan_of(mapping)
    assert words in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_jdbc_kafka_and_hdfs_inputs():
    plan = plan_of(v2(JDBC | {"where": "a > 1"}))
    login = {"database": "d", "username": "u", "password": "hunter2", "schema": "public"}
    expected = SqlInput(vendor="postgres", urls=(JDBC["url"],), tables=("t",), where="a > 1", **login)
    assert plan.structs[0].input == expected
    assert "hunter2" not in repr(plan)

    layout = TextLayout(delimiter="\t", quote=None, header=Header.NONE, names=("name",))
    expected = KafkaInput(servers="k:9092", topic="t", group="g", layout=layout, start="newest", continuous=True)
    assert plan_of(v2(KAFKA)).structs[0].input == expected

    hdfs = file("/in", type="HDFS", core_site_path="core.xml", filter={"extensions": ["csv"]})
    source = plan_of(v2(hdfs | {"dir_filter": {"exclude_regex": "tmp"}})).structs[0].input
    assert (source.paths, source.extensions, source.exclude_folders) == (("hdfs:///in",), ("csv",), "tmp")
    assert source.connection == {"core_site_path": str(Path("core.xml").absolute())}


def test_skipping_a_mapping_does_not_rename_the_next():
    plan = plan_of(v2(file(), vertices=[{"label": "port", "skip": True}, {"label": "port"}]))
    assert [each.name for each in plan.structs[0].mappings] == ["port_2"]


def test_java_spellings():
    assert [codec_of(each) for each in ("MS936", "windows-1252", "x-windows-949", "UTF8")] == [
        "gbk",
        "cp1252",
        "cp949",
        "utf-8",
    ]
    assert quoted_brackets("[dd]'T'[HH''mm'o''c']") == "'['dd']T['HH''mm'o''c]'"
    loaded(v2(file(date_format="[yyyy]MMdd", time_zone="UTC")), {"a.csv": "name,day\nArn,[2021]0203\n"})
    assert properties() == [{"name": "Arn", "day": "2021-02-03T00:00:00.000Z"}]


def test_a_header_may_differ_in_letter_case():
    loaded(
        v2(file(), vertices=[{"label": "port", "field_mapping": {"berths": "docks"}}]),
        {"a.csv": "NAME, Berths\nArn,4\n"},
    )
    assert properties() == [{"name": "Arn", "docks": 4}]


def test_a_stray_json_key_rejects_only_its_own_row():
    rows = '{"name": "Arn"}\n{"name": "Bel", "cranes": 2}\n{"name": "Cor", "cranes": null}\n'
    report = loaded(v2(file(format="JSON")), {"a.csv": rows}, "--max-parse-errors", 9)
    assert (report["rejected"], properties()) == (1, [{"name": "Arn"}, {"name": "Cor"}])
    assert "'cranes' is no property" in report["output"]


def test_of_two_columns_for_one_property_the_later_value_wins():
    mapping = v2(file(), vertices=[{"label": "port", "field_mapping": {"shore": "coast"}}])
    loaded(mapping, {"a.csv": "name,coast,shore\nArn,north,\nBel,south,east\n"})
    assert {each["name"]: each["coast"] for each in properties()} == {"Arn": "north", "Bel": "east"}


def test_an_unfolded_id_that_is_also_a_property():
    loaded(v2(file(), vertices=[{"label": "rock", "id": "name", "unfold": True}]), {"a.csv": "name\na|b\n"})
    assert [(each["key"], each["properties"]) for each in export()] == [(["a"], {"name": "a"}), (["b"], {"name": "b"})]


def test_joint_endpoint_columns_meet_the_key_by_name():
    edge = {"label": "has", "source": ["port"], "target": ["docks", "name"]}
    vertices = [
        {"label": "berth", "ignored": ["port"]},
        {"label": "port", "selected": ["port"], "field_mapping": {"port": "name"}},
    ]
    loaded(v2(file(), vertices=vertices, edges=[edge]), {"a.csv": "port,docks,name\nArn,4,east\n"})
    assert [each["target"]["key"] for each in export() if each["type"] == "edge"] == [["east", 4]]


@pytest.mark.parametrize(
    ("vertex", "words"),
    [
        ({"label": "prot"}, "Did you mean 'port'?"),
        ({"label": "port", "ignored": ["name"]}, "keeps no column for 'name'"),
        ({"label": "rock", "id": "code", "selected": ["name"]}, "'code' must be selected"),
        ({"label": "port", "update_strategies": {"coast": "SUM"}}, "SUM needs a number, but 'coast' is text"),
        ({"label": "port", "update_strategies": {"docks": "UNION"}}, "needs a list or a set"),
        ({"label": "berth", "update_strategies": {"docks": "SUM"}}, "a key of"),
        ({"label": "port", "selected": ["name", "tons"]}, "use update_strategies"),
    ],
)
def test_mappings_that_cannot_fit_the_schema(vertex, words):
    assert words in loaded(v2(file(), vertices=[vertex]), {"a.csv": "name\nArn\n"}, exit=2)["output"]


def test_a_strategy_for_a_column_name_warns():
    vertex = {"label": "port", "field_mapping": {"berths": "docks"}, "update_strategies": {"berths": "SUM"}}
    output = loaded(v2(file(), vertices=[vertex]), {"a.csv": "name,berths\nArn,1\n"})["output"]
    assert "SUM has no effect" in output
    assert "Did you mean 'docks'?" in output


def test_convert_groups_by_path_and_keeps_the_plan():
    edge = {"label": "has", "source": ["a"], "target": ["name", "docks"], "input": file("港.csv", charset="GBK")}
    vertices = [{"label": "port", "input": JDBC}, {"label": "port", "input": file("港.csv")}]
    before = plan_of({"vertices": vertices, "edges": [edge], "backendStoreInfo": {"a": 1}})
    result = cli("convert", "struct.json")
    assert (result.exit_code, "edges[0]: its input settings are ignored" in result.output) == (0, True)
    structs = json.loads(Path("struct-v2.json").read_text("utf-8"))["structs"]
    assert [(each["id"], each["input"]["type"], len(each["edges"])) for each in structs] == [
        ("1", "FILE", 1),
        ("2", "JDBC", 0),
    ]

    def essence(plan):
        return [
            (each.id, each.input, each.value_format, [m.binder.block for m in each.mappings]) for each in plan.structs
        ]

    assert essence(read_plan(Path("struct-v2.json"))) == essence(before)
    assert "--force" in cli("convert", "struct.json").output
    assert cli("convert", "struct.json", "--force").exit_code == 0
    assert cli("convert", "struct-v2.json").exit_code == 2


def test_the_harbours_example_loads_whole():
    folder = ROOT / "mappings/harbours"
    write({each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()})
    report = load("-f", "struct.json", "-s", "schema.groovy")
    assert (report["read"], report["rejected"], len(export())) == (30, 0, 30)


def test_the_ldbc_mapping_fits_its_schema():
    plan = read_plan(ROOT / "benchmarks/ldbc/struct.json", ROOT / "benchmarks/ldbc/schema.groovy")
    schema = plan.schema.apply(Schema())
    bound = [each.binder.bind(each, None, schema).label for struct in plan.structs for each in struct.mappings]
    assert bound == list(schema.labels)
