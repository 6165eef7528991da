"""Avro schemas and JSON Schemas as Kafka Connect's, so that one set of rules gives the types of all three."""

from typing import Any

Schema = dict[str, Any]

_AVRO = {"int": "int32", "long": "int64", "fixed": "bytes", "enum": "string", "null": "string"}
_LOGICAL = {"date": "Date", "decimal": "Decimal", "uuid": "Uuid", "time-millis": "Time", "time-micros": "MicroTime"}
_LOGICAL |= {
    f"{local}timestamp-{unit}": f"{name}Timestamp"
    for local in ("", "local-")
    for unit, name in (("millis", ""), ("micros", "Micro"), ("nanos", "Nano"))
}
_JSON = {"integer": "int64", "number": "double", "boolean": "boolean"}
_ANY: Schema = {"type": "string"}


def from_avro(schema: Any, named: dict[str, Schema]) -> Schema:
    """`named` has the types that were defined so far, by their names without a namespace."""
    if isinstance(schema, list):
        choices = [from_avro(each, named) for each in schema if each != "null"]
        return choices[0] if len(choices) == 1 else _ANY
    if isinstance(schema, str):
        return named.get(schema.rpartition(".")[2]) or {"type": _AVRO.get(schema, schema)}
    kind, logical = schema["type"], schema.get("logicalType", "")
    if not isinstance(kind, str):
        return from_avro(kind, named)
    parameters = {"scale": schema.get("scale", 0), "connect.decimal.precision": schema.get("precision", 0)}
    parameters |= {"utc": logical.startswith("timestamp") and "connect.name" not in schema}
    own = {
        "type": "struct" if kind == "record" else _AVRO.get(kind, kind),
        "name": schema.get("connect.name") or _LOGICAL.get(logical),
        "parameters": parameters | schema.get("connect.parameters", {}),
    }
    if kind == "record":  # A record that holds itself does so as JSON.
        named[schema["name"].rpartition(".")[2]] = _ANY
        own["fields"] = [{**from_avro(each["type"], named), "field": each["name"]} for each in schema["fields"]]
    elif kind == "array":
        own["items"] = from_avro(schema["items"], named)
    if "name" in schema:
        named[schema["name"].rpartition(".")[2]] = own
    return own


def without_logical_types(schema: Any) -> Any:
    """So that an Avro reader gives the numbers and bytes as they are."""
    if isinstance(schema, list):
        return list(map(without_logical_types, schema))
    if isinstance(schema, dict):
        return {name: without_logical_types(each) for name, each in schema.items() if name != "logicalType"}
    return schema


def from_json_schema(schema: Any) -> Schema:
    if not isinstance(schema, dict):
        return _ANY
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        choices = [each for each in choices if not (isinstance(each, dict) and each.get("type") == "null")]
        return from_json_schema(choices[0]) if len(choices) == 1 else _ANY
    kinds = schema.get("type", [])
    kinds = [each for each in ([kinds] if isinstance(kinds, str) else kinds) if each != "null"]
    kind, title = kinds[0] if len(kinds) == 1 else "", schema.get("title", "")
    own: Schema = {
        "type": schema.get("connect.type") or _JSON.get(kind, "string"),
        "name": title if title.startswith(("io.debezium.", "org.apache.kafka.")) else None,
        "parameters": schema.get("connect.parameters"),
    }
    if kind == "object":
        fields = [{**from_json_schema(each), "field": name} for name, each in schema.get("properties", {}).items()]
        return own | {"type": "struct", "fields": fields}
    return own | {"type": "array", "items": from_json_schema(schema.get("items"))} if kind == "array" else own
