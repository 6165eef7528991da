from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from graph_assets.dialects.hugegraph.script import read_script
from graph_assets.errors import ConfigError
from graph_assets.plan.schema import TEXT, Cardinality, Index, Kind, Label, Property, Scalar, Schema, Type

KEYS = """
schema.propertyKey("name").create(); schema.propertyKey("docks").asInt().create()
schema.propertyKey("day").asDate().create(); schema.propertyKey("goods").valueSet().create()
"""
PORT = KEYS + 'schema.vertexLabel("port").properties("name", "docks").primaryKeys("name").create()\n'


def applied(text, stored=None):
    return read_script(text, "s").apply(stored or Schema())


def problems(text, stored=None):
    with pytest.raises(ConfigError) as raised:
        applied(text, stored)
    return [str(each) for each in raised.value.problems]


def test_every_builder():
    schema = applied(
        PORT
        + """
        import org.apache.hugegraph.structure.constant.*
        /* schema.propertyKey("ghost").create() */
        schema.propertyKey('it\\'s $1 \\u6e2f').dataType(DataType.LONG).cardinality(Cardinality.LIST).create()
        schema.vertexLabel("ship").idStrategy(IdStrategy.CUSTOMIZE_UUID).properties("day").ttl(3_600L)
              .ttlStartTime("day").enableLabelIndex(false).userdata("url", "http://a;b").userdata("w", -1.5).create();
        schema.edgeLabel("calls").sourceLabel("ship").targetLabel("port").multiTimes() // The day tells them apart.
              .properties("day").properties("goods",).sortKeys("day").nullableKeys("goods").create()
        schema.indexLabel("byDocks").on(HugeType.VERTEX_LABEL, "port").by("docks").range().create()
        """
    )
    day, goods = Property("day", Type(Scalar.INSTANT), True), Property("goods", Type(Scalar.TEXT, Cardinality.SET))
    notes = {"url": "http://a;b", "w": -1.5}
    options = {"ttl": 3600, "ttl_start_time": "day", "enable_label_index": False, "user_data": notes}
    assert schema.labels == (
        Label(
            Kind.VERTEX, "port", (Property("name", TEXT, True), Property("docks", Type(Scalar.INT32), True)), ("name",)
        ),
        Label(Kind.VERTEX, "ship", (day,), id_type=Type(Scalar.UUID), options=options),
        Label(Kind.EDGE, "calls", (day, goods), ("day",), source="ship", target="port", by_endpoints=True),
    )
    assert schema.indexes == (Index("byDocks", Kind.VERTEX, "port", ("docks",), "range"),)
    last = schema.property_keys[-1]
    assert (last.name, last.type) == ("it's $1 港", Type(Scalar.INT64, Cardinality.LIST))


def test_append_eliminate_and_remove_can_be_run_again():
    text = (
        PORT
        + """
        schema.vertexLabel("port").properties("goods").nullableKeys("goods", "docks")
              .userdata("a", 1).userdata("b", 2).append()
        schema.vertexLabel("port").userdata("a", "").eliminate()
        schema.vertexLabel("old").useCustomizeStringId().properties("day").create()
        schema.indexLabel("byDay").onV("old").by("day").create()
        schema.vertexLabel("old").remove(); schema.propertyKey("day").remove()
        """
    )
    schema = applied(text)
    (port,) = schema.labels
    assert [(each.name, each.required) for each in port.properties] == [
        ("name", True),
        ("docks", False),
        ("goods", False),
    ]
    assert port.options == {"user_data": {"b": 2}}
    assert (schema.indexes, [each.name for each in schema.property_keys]) == ((), ["name", "docks", "goods"])
    assert applied(text, schema) == schema


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('propertyKey("docks").asText().ifNotExist().create()', "its type is int32 there and text here"),
        ('propertyKey("x").asInteger().create()', "Did you mean 'asInt'?"),
        ('propertyKey("x").create().asInt()', "ends its chain"),
        ('propertyKey("~x").create()', "starts with ~"),
        ('propertyKey("$x").create()', "Write it as \\$"),
        ("propertyKey(name).create()", "not a literal"),
        ('propertyKey("x).create()', "never closed"),
        ('propertyKey("x").dataType(DataType.STRING).create()', "does not take STRING"),
        ('propertyKey("name").remove()', "while vertex label 'port' uses it"),
        ('vertexlabel("v").create()', "Did you mean 'vertexLabel'?"),
        ('vertexLabel("v").ttl("1").create()', "takes a whole number"),
        ('vertexLabel("v").properties("nam").create()', "Did you mean 'name'?"),
        ('vertexLabel("v").usePrimaryKeyId().create()', "needs primaryKeys"),
        ('vertexLabel("v").useCustomizeStringId().properties("name").primaryKeys("name").create()', "cannot have"),
        ('vertexLabel("v").properties("name").primaryKeys("name").nullableKeys("name").create()', "in both"),
        ('vertexLabel("v").properties("goods").primaryKeys("goods").create()', "cannot be part of a key"),
        ('vertexLabel("port").properties("name").primaryKeys("name").create()', "'docks' is non-nullable int32 there"),
        ('vertexLabel("port").properties("day").append()', "List it in nullableKeys"),
        ('vertexLabel("port").nullableKeys("name").append()', "cannot make its key"),
        ('vertexLabel("port").primaryKeys("docks").append()', "cannot change primary_keys"),
        ('vertexLabel("v").properties("day").nullableKeys("day").append()', "does not exist"),
        ('vertexLabel("port").remove(); schema.vertexLabel("port").create()', "Take the remove() out"),
        ('edgeLabel("e").sourceLabel("port").create()', "needs sourceLabel() and targetLabel()"),
        ('edgeLabel("e").link("port", "prot").create()', "Did you mean 'port'?"),
        ('edgeLabel("e").link("port", "port").properties("day").sortKeys("day").create()', "multiTimes()"),
        ('indexLabel("i").onV("port").by("name").range().create()', "one number or date"),
        ('indexLabel("i").onV("port").by("docks").search().create()', "one text"),
        ('indexLabel("i").onV("port").by("name", "docks").unique().create()', "covers all the primary keys"),
    ],
)
def test_mistakes(line, words):
    (problem,) = problems(f"{PORT}schema.{line}")
    assert problem.startswith("s:5:")
    assert words in problem


def test_each_mistake_is_reported_once_and_hides_no_other():
    found = problems('def x = 1\nschema.propertyKey("a".create()\nschema.propertyKey("b").asTxt().create()')
    assert [each.partition(": ")[0] for each in found] == ["s:1:1", "s:2:23", "s:3:25"]
    echoes = """schema.vertexLabel("v").properties("lost").create()
    schema.edgeLabel("e").link("v", "v").create()
    schema.indexLabel("i").onE("e").by("lost").create()
    schema.vertexLabel("w").usePrimaryKeyId().create()"""
    assert [each[:3] for each in problems(echoes)] == ["s:1", "s:4"]


def test_a_chain_without_an_end_does_nothing_and_warns():
    script = read_script('schema.propertyKey("a").asInt().ifNotExist();', "s")
    assert script.apply(Schema()) == Schema()
    assert script.warnings == ["s:1:8: propertyKey('a') has no create(), so it does nothing."]


def _survives(text):
    with suppress(ConfigError):
        schema = applied(text)
        assert applied(text, schema) == schema


_PIECES = [
    *"().,;\"'\\\n $-_/*",
    "schema",
    "propertyKey",
    "create",
    "1",
    "1.",
    "9" * 50,
    "\\u12",
    "\\ud800",
    "A.B",
    "é",
]


@settings(max_examples=300)
@given(
    st.integers(0, len(PORT)), st.integers(0, 9), st.lists(st.sampled_from(_PIECES) | st.text(max_size=2), max_size=6)
)
def test_damaged_text_gives_only_our_errors(start, cut, pieces):
    _survives(PORT[:start] + "".join(pieces) + PORT[start + cut :])


_NAMES = ('"name"', '"docks"', '"day"', '"port"', '"v"')
_CALLS = [
    *("asInt()", "valueList()", "useCustomizeStringId()", "multiTimes()", "asBase()", "range()", "unique()", "ttl(5)"),
    *('link("port", "port")', 'link("port", "v")', 'userdata("a", 1)', 'on("x", "port")', "properties()", "by()"),
    *(
        f"{method}({name})"
        for method in ("properties", "primaryKeys", "nullableKeys", "sortKeys", "onV", "by", "withBase", "ttlStartTime")
        for name in _NAMES
    ),
]
_CHAINS = st.builds(
    "schema.{}({}){}.{}()\n".format,
    st.sampled_from(["propertyKey", "vertexLabel", "edgeLabel", "indexLabel"]),
    st.sampled_from(_NAMES),
    st.lists(st.sampled_from(_CALLS).map(".{}".format), max_size=3).map("".join),
    st.sampled_from(["create", "create", "append", "eliminate", "remove", "rebuild"]),
)


@settings(max_examples=300)
@given(st.lists(_CHAINS, max_size=3))
@example(['schema.propertyKey("day").remove()', 'schema.propertyKey("day").asInt().create()'])
@example(['schema.vertexLabel("port").remove()', 'schema.propertyKey("name").remove()'])
def test_any_chains_are_refused_or_can_be_run_again(chains):
    text = PORT + "\n".join(chains)
    try:
        schema = applied(text)
    except ConfigError:
        return
    assert applied(text, schema) == schema
