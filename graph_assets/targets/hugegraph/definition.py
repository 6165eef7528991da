"""Makes the server's schema fit ours. Each step is taken only if the server lacks it, so all can be repeated."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.schema import Kind, Label, PropertyKey, Schema
from graph_assets.targets.hugegraph import schema as terms
from graph_assets.targets.hugegraph.client import Absent, Client
from graph_assets.targets.hugegraph.schema import Definition
from graph_assets.targets.remote import Refused

_FIXED = ("data_type", "cardinality", "id_strategy", "primary_keys", "sort_keys", "source_label", "target_label")


@dataclass(frozen=True)
class _Step:
    method: str
    part: str
    name: str
    body: terms.Json | None = None
    query: dict[str, str] = field(default_factory=dict)


def define(client: Client, stored: Schema, old: Schema, new: Schema) -> None:
    """Raises ConfigError, before any change, where `stored` cannot become `new`."""
    have, had, want = _by_name(stored), _by_name(old), _by_name(new)
    steps, problems = list(_removals(have, had, want, stored)), []
    removed = {(step.part, step.name) for step in steps}
    for place, definition in want.items():
        if place not in have or place in removed:
            steps.append(_Step("POST", *place, _body(definition)))
        else:
            problems += _conflicts(have[place], definition)
            steps += _amendments(place, have[place], had.get(place), definition)
    for step in steps:
        if step.method != "POST" and {"/", "\\"} & set(step.name):
            problems.append(Problem(repr(step.name), "HugeGraph cannot change or remove what has a slash in its name"))
    if problems:
        raise ConfigError(*problems)
    for step in steps:
        _take(client, step)


def _take(client: Client, step: _Step) -> None:
    path = f"schema/{step.part}" + ("" if step.method == "POST" else f"/{quote(step.name, safe='')}")
    try:
        with suppress(*([Absent] if step.method == "DELETE" else [])):
            client.finish(step.method, path, step.body, params=step.query)
    except Refused as refusal:
        # The server drops an index when a longer one begins with its fields, and then refuses to make it again.
        if "are prefix of index label" not in str(refusal):
            raise client.server.error(f"the server refuses {step.name!r} in its {step.part}: {refusal}") from None


def _by_name(schema: Schema) -> dict[tuple[str, str], Definition]:
    """By the server's name for their kind and their own, each after all that it may refer to."""
    found: dict[tuple[str, str], Definition] = {}
    for key in terms.property_keys(schema):
        found.setdefault(("propertykeys", key.name), key)
    for kind in (Kind.VERTEX, Kind.EDGE):
        found |= {(f"{kind}labels", each.name): each for each in schema.of_kind(kind)}
    return found | {("indexlabels", each.name): each for each in terms.indexes(schema)}


def _body(of: Definition) -> terms.Json:
    if isinstance(of, PropertyKey):
        return terms.key_body(of)
    return terms.label_body(of) if isinstance(of, Label) else terms.index_body(of)


def _removals(have: dict, had: dict, want: dict, stored: Schema) -> Iterator[_Step]:
    """What we had and no longer want, and indexes and unused property keys that are to be made anew."""
    kept = [each for each in stored.labels if (place := (f"{each.kind}labels", each.name)) in want or place not in had]
    in_use = {("propertykeys", each.name) for label in kept for each in terms.stored_properties(label)}
    for place in reversed([each for each in have if each in had and each not in in_use]):
        old, new = have[place], want.get(place)
        if new is None or (not isinstance(new, Label) and _shape(old) != _shape(new)):
            yield _Step("DELETE", *place)


def _shape(of: Definition) -> terms.Json:
    fixed = (*_FIXED, "base_type", "base_value", "index_type", "fields")
    return {name: value for name, value in _body(of).items() if name in fixed}


def _conflicts(stored: Definition, wanted: Definition) -> list[Problem]:
    there, here = _shape(stored), _shape(wanted)
    fix = "HugeGraph cannot change that. Give it another name, or declare it as the server has it."
    return [
        Problem(repr(wanted.name), f"its {name} is {there.get(name)} on the server, not {value}", fix)
        for name, value in here.items()
        if there.get(name) != value
    ]


def _amendments(place: tuple[str, str], stored: Definition, old: Definition | None, new: Definition) -> Iterator[_Step]:
    there, here = _body(stored), _body(new)
    notes, wanted_notes = there.get("user_data", {}), here.get("user_data", {})
    added = [name for name in here.get("properties", ()) if name not in there["properties"]]
    relaxed = [name for name in here.get("nullable_keys", ()) if name not in (*there["nullable_keys"], *added)]
    appended = {
        "properties": added,
        "nullable_keys": added + relaxed,  # The server adds only nullable properties.
        "user_data": {key: value for key, value in wanted_notes.items() if notes.get(key) != value},
    }
    former = old.options.get("user_data", {}) if old else {}
    eliminated = {"user_data": {key: notes[key] for key in former if key in notes and key not in wanted_notes}}
    for action, members in (("append", appended), ("eliminate", eliminated)):
        if body := {name: value for name, value in members.items() if value}:
            yield _Step("PUT", *place, {"name": new.name, **body}, {"action": action})
