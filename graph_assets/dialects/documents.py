"""JSON and YAML configuration text as plain data. Messages give line and column, never the text: it may be a secret."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import orjson
import yaml

from graph_assets.errors import ConfigError, Problem

MAX_DEPTH = 64
MAX_VALUES = 1_000_000  # In a YAML file, once its aliases are expanded.

_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"
_JSON_BRACKETS = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)
# Web pages and word processors put these where a space was typed. Neither JSON nor YAML takes them for one.
_FALSE_SPACE = "[\xa0\u2000-\u200b\u202f\u2060\u3000\ufeff]"
_FALSE_SPACE_IN_LINE = re.compile(rf"(?:^[ -]*+|[:,\[{{\"'] *+)({_FALSE_SPACE})", re.MULTILINE)
_FALSE_SPACE_IN_VALUE = re.compile(rf"(?:^-?|:|(?={_FALSE_SPACE}$))({_FALSE_SPACE})")
_SAMPLE_CHARACTERS = 1 << 20
_JSON_FIXES = {
    "/": "JSON has no comments.",
    "#": "JSON has no comments.",
    "'": 'JSON strings take double quotes (").',
    "“": 'JSON strings take straight double quotes (").',
    '"': "Is a comma missing before this?",
    ",": "Remove this comma.",
    "\\": "Write a backslash as \\\\.",
}


def place_at(file: str, text: str, offset: int) -> str:
    """`file:line:column` of a character."""
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return f"{file}:{line}:{column}"


def load_json(text: str, file: str) -> Any:
    """Strict JSON. `file` names it in messages. Raises ConfigError."""
    depth = 0
    for token in _JSON_BRACKETS.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth > MAX_DEPTH:
            raise ConfigError(Problem(place_at(file, text, token.start()), _TOO_DEEP))
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        culprit = "\\" if "escape" in error.msg else text[error.pos : error.pos + 1]
        place = place_at(file, text, error.pos)
        fix = false_space_fix(culprit) or _JSON_FIXES.get(culprit, "")
        raise ConfigError(Problem(place, f"is not valid JSON: {error.msg}", fix)) from None


def false_space_fix(character: str) -> str:
    """The fix for a character that only looks like a space. Empty for any other."""
    if not re.fullmatch(_FALSE_SPACE, character):
        return ""
    return f"Replace the {unicodedata.name(character).lower()} (U+{ord(character):04X}) with a plain space."


def top_keys(text: str) -> set[str]:
    """The keys of a YAML or JSON document's outermost mapping, as far as its start can be parsed."""
    around: list[_Collection] = []
    keys: set[str] = set()
    with suppress(yaml.YAMLError):
        for event in yaml.parse(text[:_SAMPLE_CHARACTERS], yaml.CBaseLoader):
            if isinstance(event, yaml.NodeEvent) and around:
                around[-1].add(event)
                keys = around[0].keys or keys
            if isinstance(event, yaml.CollectionStartEvent):
                around.append(_Collection(event, 0))
            elif isinstance(event, yaml.CollectionEndEvent):
                around.pop()
            if len(around) > MAX_DEPTH:
                break
    return keys


def load_yaml(text: str, file: str, *, typed: bool = True) -> Any:
    """One YAML document, or None if there is none. Unless `typed`, every scalar stays text. Raises ConfigError."""
    loader = yaml.CSafeLoader if typed else yaml.CBaseLoader
    try:
        _check_yaml(text, loader)
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{file}:{mark.line + 1}:{mark.column + 1}" if mark else file
        fix = "Indent with spaces, not tabs." if mark and text[mark.index : mark.index + 1] == "\t" else ""
        if mark and not fix and (space := _false_space_near(text, mark.index)):
            place, fix = place_at(file, text, space.start(1)), false_space_fix(space[1])
        message = ", ".join(filter(None, (error.context, error.problem)))
        raise ConfigError(Problem(place, f"is not valid YAML: {message}", fix)) from None
    except yaml.reader.ReaderError as error:
        offset = len(text.encode()[: error.position].decode(errors="ignore"))
        raise ConfigError(Problem(place_at(file, text, offset), f"is not valid YAML: {error.reason}")) from None
    except (ValueError, LookupError, AttributeError):  # PyYAML's constructors let these through.
        fix = "Put that value in quotes."
        raise ConfigError(Problem(file, "has a value that only looks like a date or a number", fix)) from None


def _false_space_near(text: str, offset: int) -> re.Match[str] | None:
    """A false space on the line of a syntax error or on the line above, where the parser may not notice it yet."""
    start = text.rfind("\n", 0, max(text.rfind("\n", 0, offset), 0)) + 1
    end = text.find("\n", offset)
    return _FALSE_SPACE_IN_LINE.search(text, start, len(text) if end < 0 else end)


class _Collection:
    """A YAML mapping or sequence that is being parsed."""

    def __init__(self, start: yaml.CollectionStartEvent, values_before: int) -> None:
        self.anchor = start.anchor
        self.values_before = values_before
        self.keys: set[str] | None = set() if isinstance(start, yaml.MappingStartEvent) else None
        self.children = 0
        self.height = 1

    def add(self, child: yaml.Event) -> None:
        if self.keys is not None and self.children % 2 == 0 and isinstance(child, yaml.ScalarEvent):
            if child.value in self.keys and child.value != "<<":
                raise _refusal(child, f"the key {child.value!r} is given twice")
            self.keys.add(child.value)
        self.children += 1


def _check_yaml(text: str, loader: Any) -> None:
    """Apply the limits to the stream of events, before anything is built."""
    around: list[_Collection] = []
    anchors: dict[str | None, tuple[int, int]] = {}  # The number of values and the height of each.
    values = 0
    for event in yaml.parse(text, loader):
        height = 0
        if isinstance(event, yaml.NodeEvent) and around:
            around[-1].add(event)
        if isinstance(event, yaml.CollectionStartEvent):
            around.append(_Collection(event, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = around.pop()
            height = closed.height
            anchors[closed.anchor] = (values - closed.values_before, height)
        elif isinstance(event, yaml.AliasEvent):
            if any(each.anchor == event.anchor for each in around):
                raise _refusal(event, "an alias stands inside its own anchor")
            size, height = anchors.get(event.anchor, (1, 0))
            values += size
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
            if not event.style and (space := _FALSE_SPACE_IN_VALUE.search(event.value)):
                name = unicodedata.name(space[1]).lower()
                raise _refusal(event, f"a {name} stands outside quotes")
        if around:
            around[-1].height = max(around[-1].height, height + 1)
        if len(around) + height > MAX_DEPTH:
            raise _refusal(event, f"it {_TOO_DEEP}")
        if values > MAX_VALUES:
            raise _refusal(event, f"it has more than {MAX_VALUES:,} values once its aliases are expanded")


def _refusal(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
