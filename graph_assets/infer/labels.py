"""Tables in which a column gives each row's label."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from graph_assets.infer import names
from graph_assets.infer.model import Condition, Element, Guess
from graph_assets.infer.scratch import Scratch
from graph_assets.pipeline.writing import sql_name, sql_text

_MOST_MAPPINGS = 30  # Of one table.
_MOST_TEXTS = 2000


@dataclass(frozen=True)
class LabelColumn:
    name: str
    split: Callable[[str], list[str]]  # From a cell to its labels.
    first: str  # An expression for the first of those.

    @classmethod
    def plain(cls, name: str) -> "LabelColumn":
        return cls(name, lambda text: [text], sql_name(name))

    @classmethod
    def separated(cls, name: str, mark: str, start: int = 0) -> "LabelColumn":
        first = f"split_part({sql_name(name)}, {sql_text(mark)}, {start + 1})"
        return cls(name, lambda text: text.split(mark)[start:], first)

    @classmethod
    def listed(cls, name: str) -> "LabelColumn":
        return cls(name, lambda text: [str(each) for each in json.loads(text or "[]")], f"{sql_name(name)}[1]")


def by_label(whole: Element, column: LabelColumn, scratch: Scratch, guess: Guess) -> Iterator[Element]:
    """A mapping for each label, with the properties that its rows have, and one for any others.

    A row without a label gets that of `whole`.
    """
    table, default = whole.table, whole.label
    texts = scratch.values(table, column.name, _MOST_TEXTS, whole.only)
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(next(iter(column.split(text)), "") or default, []).append(text)
    value = sql_name(column.name) if all(column.split(text) == [text] for text in texts) else column.first
    if any(not next(iter(column.split(text)), "") for text in texts):
        value = f"coalesce(nullif({value}, ''), {sql_text(default)})"
    rest = replace(whole, label="other", label_from=value)
    if len(groups) > _MOST_MAPPINGS or len(texts) == _MOST_TEXTS:
        several = any(len(column.split(text)) > 1 for text in texts)
        yield replace(rest, label=default, properties=whole.properties | ({column.name: "labels"} if several else {}))
        return
    for label, cells in groups.items():
        only = (*whole.only, Condition(column.name, tuple(cells), f"{value} = {sql_text(label)}"))
        own = replace(whole, label=names.legal(label), only=only if len(groups) > 1 else whole.only)
        yield _narrowed(own, column, [column.split(text)[1:] for text in cells], scratch, guess)
    if len(groups) > 1:
        unknown = Condition(column.name, None, f"{value} not in ({', '.join(map(sql_text, groups))})")
        yield replace(rest, only=(*whole.only, unknown), spare=True, properties=dict(whole.properties))


def _narrowed(own: Element, column: LabelColumn, others: list[list[str]], scratch: Scratch, guess: Guess) -> Element:
    """`others` has, for each spelling of the label's cell, the labels that follow the first."""
    filled = {
        name: property
        for name, property in own.properties.items()
        if not own.only or name in own.key or scratch.filled(own.table, [name], own.only)
    }
    shared = [each for each in others[0] if each and all(each in labels for labels in others)]
    if any(set(labels) - {"", *shared} for labels in others):
        filled[column.name] = names.free_name("labels", list(filled.values()))
        guess.note(own.table, f"its {own.label} vertices differ in their further labels, which are kept as a property")
    return replace(own, properties=filled, extra_labels=tuple(dict.fromkeys(map(names.legal, shared))))
