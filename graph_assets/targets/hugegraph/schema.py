"""Our schema in the server's terms, the server's in ours, and what the server cannot hold."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from graph_assets.errors import Problem
from graph_assets.plan.schema import TEXT, Cardinality, Index, Kind, Label, Property, PropertyKey, Scalar, Schema, Type
from graph_assets.targets.remote.store import MARKER

Json = dict[str, Any]
Definition = PropertyKey | Label | Index

ALIAS_PROPERTY = "_uuid"  # Holds the second key of a graph-wide vertex.
AUTOMATIC = "AUTOMATIC"
_MAX_NAME_BYTES = 255
_SCALARS = {
    "TEXT": Scalar.TEXT,
    "BOOLEAN": Scalar.BOOLEAN,
    "BYTE": Scalar.INT8,
    "INT": Scalar.INT32,
    "LONG": Scalar.INT64,
    "FLOAT": Scalar.FLOAT,
    "DOUBLE": Scalar.DOUBLE,
    "UUID": Scalar.UUID,
    "DATE": Scalar.INSTANT,
    "BLOB": Scalar.BLOB,
}
# Any type that is not here is stored as text. A key's text is the same in our type and in the stored one.
_DATA_TYPES = {scalar: name for name, scalar in _SCALARS.items()} | {Scalar.UINT32: "LONG", Scalar.DATETIME: "DATE"}
_ID_TYPES = {"CUSTOMIZE_STRING": TEXT, "CUSTOMIZE_NUMBER": Type(Scalar.INT64), "CUSTOMIZE_UUID": Type(Scalar.UUID)}
_ID_STRATEGIES = {"BYTE": "NUMBER", "INT": "NUMBER", "LONG": "NUMBER", "UUID": "UUID"}
# The options that both schemas have under the same name, with their defaults.
_DEFAULTS = {
    "ttl": 0,
    "ttl_start_time": None,
    "enable_label_index": True,
    "aggregate_type": "NONE",
    "write_type": "OLTP",
    "edgelabel_type": "NORMAL",
    "parent_label": None,
    "rebuild": True,
}


def data_type(of: Type) -> str:
    return _DATA_TYPES.get(of.scalar, "TEXT")


def stored_type(of: Type) -> Type:
    return Type(_SCALARS[data_type(of)], of.cardinality)


def property_keys(schema: Schema) -> Iterator[PropertyKey]:
    """Those that are declared, then those that labels need. A name may come more than once."""
    yield from schema.property_keys
    yield from (PropertyKey(each.name, each.type) for label in schema.labels for each in stored_properties(label))


def stored_properties(label: Label) -> tuple[Property, ...]:
    aliased = label.kind is Kind.VERTEX and label.graph_wide and ALIAS_PROPERTY not in label.types
    return (*label.properties, Property(ALIAS_PROPERTY, TEXT)) if aliased else label.properties


def indexes(schema: Schema) -> Iterator[Index]:
    """Those that the server can build now: it has no vector index, and the label must exist."""
    for index in schema.indexes:
        label = schema.label(index.kind, index.label)
        if label and not any(label.types.get(name, TEXT).dimensions for name in index.fields):
            yield index


def key_body(key: PropertyKey) -> Json:
    return _body(key, data_type=data_type(key.type), cardinality=key.type.cardinality.upper())


def label_body(label: Label) -> Json:
    properties = stored_properties(label)
    body = _body(
        label,
        properties=[each.name for each in properties],
        nullable_keys=[each.name for each in properties if not each.required and each.name not in label.key],
    )
    if label.kind is Kind.VERTEX:
        return body | {"id_strategy": _id_strategy(label), "primary_keys": list(label.key)}
    body |= {"frequency": "MULTIPLE" if label.key else "SINGLE", "sort_keys": list(label.key)}
    if label.source and label.target:
        body |= {"source_label": label.source, "target_label": label.target}
    return body | ({"edgelabel_type": "SUB"} if "parent_label" in body else {})


def index_body(index: Index) -> Json:
    base = {"base_type": f"{index.kind.upper()}_LABEL", "base_value": index.label}
    return _body(index, **base, index_type=index.method.upper(), fields=list(index.fields))


def _body(of: Definition, **members: Any) -> Json:
    options = {name: of.options[name] for name in (*_DEFAULTS, "user_data") if name in of.options}
    return {"name": of.name, **members, **options, "check_exist": False}


def _id_strategy(label: Label) -> str:
    if label.key:
        return "PRIMARY_KEY"
    if label.options.get("id_strategy") == AUTOMATIC:
        return AUTOMATIC
    return f"CUSTOMIZE_{_ID_STRATEGIES.get(data_type(label.id_type or TEXT), 'STRING')}"


def parse_schema(answer: Mapping[str, list[Json]]) -> Schema:
    """The schema in the server's answer. Its labels are in the order of their numbers, which a copy thus keeps."""

    def listed(part: str) -> list[Json]:
        return sorted((each for each in answer[part] if each.get("status") != "DELETING"), key=lambda each: each["id"])

    keys = [
        PropertyKey(
            each["name"],
            Type(_SCALARS.get(each["data_type"], Scalar.TEXT), Cardinality(each["cardinality"].lower())),
            _options(each),
        )
        for each in listed("propertykeys")
        if not each["name"].startswith(MARKER)
    ]
    types = {each.name: each.type for each in keys}
    labels = [_label(kind, each, types) for kind in (Kind.VERTEX, Kind.EDGE) for each in listed(f"{kind}labels")]
    indexes = [
        Index(
            each["name"],
            Kind.VERTEX if each["base_type"] == "VERTEX_LABEL" else Kind.EDGE,
            each["base_value"],
            tuple(each["fields"]),
            each["index_type"].partition("_")[0].lower(),
            _options(each),
        )
        for each in listed("indexlabels")
    ]
    return Schema(tuple(labels), tuple(indexes), tuple(keys))


def _label(kind: Kind, entry: Json, types: Mapping[str, Type]) -> Label:
    nullable, options = entry.get("nullable_keys", ()), _options(entry)
    names = [name for name in types if name in entry.get("properties", ())]
    aliased = kind is Kind.VERTEX and ALIAS_PROPERTY in nullable and entry["id_strategy"] == "CUSTOMIZE_STRING"
    properties = [Property(name, types[name], name not in nullable) for name in names]
    label = Label(kind, entry["name"], tuple(each for each in properties if not aliased or each.name != ALIAS_PROPERTY))
    if kind is Kind.VERTEX:
        options |= {"id_strategy": AUTOMATIC} if entry["id_strategy"] == AUTOMATIC else {}
        id_type, key = _ID_TYPES.get(entry["id_strategy"]), tuple(entry["primary_keys"])
        return replace(label, key=key, id_type=id_type, graph_wide=aliased, options=options)
    links = [list(pair) for link in entry.get("links") or () for pair in link.items()]
    source, target = links[0] if len(links) == 1 else (entry.get("source_label"), entry.get("target_label"))
    key = tuple(entry.get("sort_keys", ()))
    return replace(label, key=key, source=source, target=target, by_endpoints=True, options=options)


def _options(entry: Json) -> Json:
    options = {name: entry[name] for name, usual in _DEFAULTS.items() if entry.get(name, usual) not in (usual, None)}
    notes = {key: value for key, value in entry.get("user_data", {}).items() if not key.startswith("~")}
    return options | ({"user_data": notes} if notes else {})


def warnings(schema: Schema) -> Iterator[str]:
    if numbered := [each.name for each in _definitions(schema) if "id" in each.options]:
        yield f"The server numbers {', '.join(numbered)} itself: id() has no effect."
    # Whoever declares a property key has asked for the server's own type.
    times = [each.name for each in _undeclared(schema) if data_type(each.type) == "DATE"]
    if times:
        yield f"HugeGraph keeps milliseconds, so {', '.join(dict.fromkeys(times))} will lose any finer digits."


def _definitions(schema: Schema) -> list[Definition]:
    return [*property_keys(schema), *schema.labels, *schema.indexes]


def _undeclared(schema: Schema) -> list[Property]:
    declared = {each.name for each in schema.property_keys}
    return [each for label in schema.labels for each in label.properties if each.name not in declared]


def problems(schema: Schema, known: Schema) -> Iterator[Problem]:
    """Other conflicts with `known` are left to `define`, for the graph may be cleared before that."""
    singles = {(each.name, each.type) for label in known.labels for each in label.properties}
    for each in _undeclared(schema):
        if each.type.many and (each.name, each.type.element) in singles:
            yield Problem(f"property {each.name!r}", f"HugeGraph cannot turn its single values into a {each.type}")
    types: dict[str, Type] = {}
    for key in property_keys(schema):
        if stored_type(types.setdefault(key.name, key.type)) != stored_type(key.type):
            message = f"is both {types[key.name]} and {key.type}, but in HugeGraph a property name has one type"
            yield Problem(f"property {key.name!r}", message, "Rename it in one of the labels.")
    for name in (each.name for each in _definitions(schema)):
        if not 0 < len(name.encode()) <= _MAX_NAME_BYTES or name != name.rstrip() or set(name) & set("#>:!"):
            fix = f"A name has 1 to {_MAX_NAME_BYTES} bytes, none of # > : !, and no white space at its end."
            yield Problem(repr(name), "HugeGraph does not take this name", fix)
    for label in schema.of_kind(Kind.EDGE):
        if not label.by_endpoints:
            fix = "HugeGraph tells edges apart only by their endpoints and sort keys."
            yield Problem(str(label), "its edges have ids of their own, or none", fix)
        elif not (label.source and label.target) and "edgelabel_type" not in label.options:
            yield Problem(str(label), "HugeGraph needs one source label and one target label for it")
