"""A schema script, and what it does to a stored schema."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from graph_assets.dialects import read_text
from graph_assets.dialects.hugegraph import definitions
from graph_assets.dialects.hugegraph.groovy import parse
from graph_assets.dialects.hugegraph.statements import Statement, statement_of
from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.schema import Index, Kind, Label, PropertyKey, Schema
from graph_assets.transform.labels import Misfit, merge

Definition = PropertyKey | Label | Index

# For each builder: the part of a Schema that holds its definitions, their kind, and what makes one.
_BUILDERS: dict[str, tuple[str, Kind | None, Callable[[Statement, Schema], Definition]]] = {
    "propertyKey": ("property_keys", None, definitions.property_key),
    "vertexLabel": ("labels", Kind.VERTEX, definitions.vertex_label),
    "edgeLabel": ("labels", Kind.EDGE, definitions.edge_label),
    "indexLabel": ("indexes", None, definitions.index_label),
}


@dataclass(frozen=True)
class GroovyScript:
    statements: tuple[Statement, ...]

    @property
    def warnings(self) -> list[str]:
        idle = (each for each in self.statements if each.action is None)
        return [f"{each.place}: {each.builder}({each.name!r}) has no create(), so it does nothing." for each in idle]

    def endpoint_labels(self, edge_label: str) -> tuple[str, ...] | None:
        """None unless this script says."""
        creations = (each for each in self.statements if (each.builder, each.action) == ("edgeLabel", "create"))
        pairs = [pair for each in creations if each.name == edge_label for pair in definitions.links(each)]
        return tuple(dict.fromkeys(name for pair in pairs for name in pair if name)) or None

    def apply(self, stored: Schema) -> Schema:
        schema = stored
        problems: list[Problem] = []
        failed: set[str] = set()
        for statement in self.statements:
            try:
                schema = _applied(statement, schema)
            except ConfigError as error:
                if not failed & _mentions(statement):  # Otherwise it follows from an earlier problem.
                    problems += error.problems
                if _find(statement, schema) is None:
                    failed.add(statement.name)
        if problems:
            raise ConfigError(*problems)
        return schema


@dataclass(frozen=True)
class SpareScript:
    """A schema script that lies beside the mapping, but was not given with -s.

    It runs only if the graph lacks a label.
    """

    path: Path
    labels: tuple[tuple[Kind, str], ...]

    def apply(self, stored: Schema) -> Schema:
        if all(stored.label(kind, name) for kind, name in self.labels):
            return stored
        return read_script(read_text(self.path), str(self.path)).apply(stored)


def read_script(text: str, file: str) -> GroovyScript:
    """Raises ConfigError with every mistake that shows without a stored schema."""
    chains, problems = parse(text, file)
    statements: list[Statement] = []
    removed: set[tuple[str, str]] = set()
    for chain in chains:
        try:
            statement = statement_of(chain)
            identity = (statement.builder, statement.name)
            if statement.action == "create" and identity in removed:
                fix = "Take the remove() out, or run it once in a script of its own."
                raise statement.problem("is removed and made again, so the script could not be run twice", fix)
        except ConfigError as error:
            problems += error.problems
            continue
        # An older index holds no data, so a script may put another in its place.
        own = (each for each in statements if (each.builder, each.name) == identity)
        if statement.action == "remove" and (statement.builder != "indexLabel" or any(own)):
            removed.add(identity)
        statements.append(statement)
    if problems:
        raise ConfigError(*problems)
    return GroovyScript(tuple(statements))


def _mentions(statement: Statement) -> set[str]:
    def texts(value: Any) -> list[str]:
        return [text for each in value for text in texts(each)] if isinstance(value, tuple) else [str(value)]

    return {*texts(tuple(statement.settings.values())), *([statement.name] if statement.action != "create" else [])}


def _find(statement: Statement, schema: Schema) -> Any:
    part, kind, _ = _BUILDERS[statement.builder]
    pool = schema.of_kind(kind) if kind else getattr(schema, part)
    return next((each for each in pool if each.name == statement.name), None)


def _applied(statement: Statement, schema: Schema) -> Schema:
    part, _, define = _BUILDERS[statement.builder]
    old = _find(statement, schema)
    if statement.action == "create":
        new = define(statement, schema)
        if old is None:
            return replace(schema, **{part: (*getattr(schema, part), new)})
        if isinstance(old, Label) and isinstance(new, Label) and old.inferred:
            try:
                return _replaced(schema, part, old, merge(old, new))
            except Misfit as misfit:
                raise statement.problem(f"does not fit what the graph holds: {misfit}") from None
        widened = _widened(old, new) if isinstance(old, Label) and isinstance(new, Label) else old
        if difference := _difference(widened, new):
            fix = "Restore the stored definition, or give the new one another name."
            raise statement.problem(f"exists with another definition: {difference}", fix)
        return _replaced(schema, part, old, widened)
    if statement.action == "remove" and old is not None:
        return _without(statement, old, schema)
    if statement.action in ("append", "eliminate"):
        if old is None:
            raise statement.problem(f"does not exist, so {statement.action}() has nothing to change")
        return _replaced(schema, part, old, _amended(statement, old, schema))
    return schema


def _replaced(schema: Schema, part: str, old: Definition, new: Definition) -> Schema:
    changed: dict[str, Any] = {part: tuple(new if each is old else each for each in getattr(schema, part))}
    return replace(schema, **changed)


def _widened(old: Label, new: Label) -> Label:
    """The stored label with the nullable properties of the written one, which append() could also give it."""
    nullable = {each.name: each for each in new.properties if not each.required}
    kept = (replace(each, required=False) if each.name in nullable else each for each in old.properties)
    return replace(old, properties=(*kept, *(each for name, each in nullable.items() if name not in old.types)))


def _difference(old: Definition, new: Definition) -> str:
    """How a repeated create() conflicts with the stored definition. What append() may have added does not count."""
    stored, written = _traits(old), _traits(new)
    if isinstance(old, Label) and isinstance(new, Label):
        for each in old.properties:
            if not each.required and old.types[each.name] == new.types.get(each.name, each.type):
                stored.pop(f"property {each.name!r}")
                written.pop(f"property {each.name!r}", None)
    differing = (trait for trait in stored | written if stored.get(trait) != written.get(trait))
    return "; ".join(
        f"its {trait} is {stored.get(trait) or 'absent'} there and {written.get(trait) or 'absent'} here"
        for trait in differing
    )


def _traits(of: Definition) -> dict[str, Any]:
    traits = {name: of.options.get(name) for name in ("ttl", "ttl_start_time", "aggregate_type", "parent_label")}
    if isinstance(of, PropertyKey):
        traits["type"] = of.type
    elif isinstance(of, Index):
        traits |= {"label": of.label, "fields": list(of.fields), "type": of.method}
    else:
        traits |= {"key": list(of.key), "id": of.id_type, "source": of.source, "target": of.target}
        traits["links"] = sorted(of.options.get("links", []))
        for each in of.properties:
            traits[f"property {each.name!r}"] = f"{'non-nullable' if each.required else 'nullable'} {each.type}"
    return {name: value for name, value in traits.items() if value}


def _amended(statement: Statement, old: Definition, schema: Schema) -> Definition:
    appending = statement.action == "append"
    allowed = {"user_data", "if_not_exist", *(("properties", "nullable_keys") if appending else ())}
    if surplus := sorted(statement.settings.keys() - allowed):
        raise statement.problem(f"cannot change {', '.join(surplus)} with {statement.action}()")
    given, notes = dict(statement.settings.get("user_data", ())), dict(old.options.get("user_data", {}))
    notes = notes | given if appending else {key: value for key, value in notes.items() if key not in given}
    options = {key: value for key, value in old.options.items() if key != "user_data"}
    new = replace(old, options=options | ({"user_data": notes} if notes else {}))
    return _with_properties(statement, new, schema) if isinstance(new, Label) else new


def _with_properties(statement: Statement, label: Label, schema: Schema) -> Label:
    added = [each for each in definitions.properties_of(statement, schema, label.types) if each.name not in label.types]
    if required := [each.name for each in added if each.required]:
        raise statement.problem(f"appends {required[0]!r}, which stored elements lack", "List it in nullableKeys too.")
    nullable = statement.settings.get("nullable_keys", ())
    if keys := [name for name in label.key if name in nullable]:
        raise statement.problem(f"cannot make its key {keys[0]!r} nullable")
    kept = (replace(each, required=False) if each.name in nullable else each for each in label.properties)
    return replace(label, properties=(*kept, *added))


def _without(statement: Statement, old: Definition, schema: Schema) -> Schema:
    if isinstance(old, Index):
        return replace(schema, indexes=tuple(each for each in schema.indexes if each is not old))
    if isinstance(old, PropertyKey):
        users = [each for each in schema.labels if old.name in each.types]
        rest = replace(schema, property_keys=tuple(each for each in schema.property_keys if each is not old))
    else:
        edges = schema.of_kind(Kind.EDGE) if old.kind is Kind.VERTEX else []
        users = [each for each in edges if old.name in (each.source, each.target)]
        indexes = tuple(each for each in schema.indexes if (each.kind, each.label) != (old.kind, old.name))
        rest = replace(schema, labels=tuple(each for each in schema.labels if each is not old), indexes=indexes)
    if users:
        raise statement.problem(f"cannot be removed while {users[0]} uses it")
    return rest
