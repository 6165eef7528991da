"""Makes the mappings of one label agree, and predicts which rows a load will reject, skip and merge."""

from graph_assets.infer import names
from graph_assets.infer.model import Element, Guess
from graph_assets.infer.scratch import Scratch
from graph_assets.plan.schema import TEXT, Kind, Type


def reconcile(guess: Guess) -> None:
    """A label has one key, and each of its properties one type."""
    _tell_apart([each for each in guess.elements if each.kind is Kind.EDGE and not each.label_from])
    labels: dict[tuple[Kind, str], list[Element]] = {}
    for each in (each for each in guess.elements if not each.label_from):
        labels.setdefault((each.kind, each.label), []).append(each)
    for (kind, _), elements in labels.items():
        if kind is Kind.VERTEX and len(elements) > 1:
            _share_key(elements)
    for elements in labels.values():
        _share_types(elements, guess)


def _tell_apart(edges: list[Element]) -> None:
    """Mappings share an edge label only if the same properties tell its parallel edges apart."""

    def identity(edge: Element) -> tuple[str, tuple[tuple[str, Type], ...]]:
        return edge.label, tuple((edge.properties[each], edge.table.columns[each]) for each in edge.key)

    labels: dict[object, str] = {}
    for edge in edges:
        alone = len({identity(each) for each in edges if each.label == edge.label}) == 1
        name = edge.label if alone else f"{edge.ends[0].labels[0]}_{edge.label}_{edge.ends[1].labels[0]}"
        if identity(edge) not in labels:
            labels[identity(edge)] = names.free_name(name, list(labels.values()))
    for edge in edges:
        edge.label = labels[identity(edge)]


def _share_key(vertices: list[Element]) -> None:
    name = vertices[0].properties[vertices[0].key[0]]
    alike = len({each.table.columns[each.key[0]] for each in vertices}) == 1
    for each in vertices:
        [key] = each.key
        others = {column: own for column, own in each.properties.items() if column != key}
        each.properties = dict(zip([key, *others], names.free_names([name, *others.values()]), strict=True))
        each.table.columns |= {} if alike else {key: TEXT}


def _share_types(elements: list[Element], guess: Guess) -> None:
    types: dict[str, Type] = {}
    for each in elements:
        for column, name in each.properties.items():
            if types.setdefault(name, of := each.table.columns[column]) != of:
                each.properties[column] = new = names.free_name(name, [*types, *each.properties.values()])
                types[new] = of
                guess.note(each.table, f"{column!r} becomes {new!r}, for {each.label}'s {name!r} is {types[name]}")


def predict_rejects(element: Element, scratch: Scratch, guess: Guess) -> None:
    table, only = element.table, element.only
    if table.declared or element.spare or element.implied:
        return
    ends = [column for end in element.ends for column in end.columns]
    rows, whole = scratch.filled(table, only=only), scratch.filled(table, [*ends, *element.key], only)
    what = "vertex" if element.kind is Kind.VERTEX else "edge"
    what = what if element.label_from else f"{element.label} {what}"
    is_foreign_key = any(each.table is table and each.only == only and not each.implied for each in _sources(element))
    if element.kind is Kind.VERTEX:
        guess.expect_rejects(table, rows - whole, f"they have no {', '.join(element.key)}")
    elif rows > whole and not is_foreign_key:
        guess.note(table, f"{rows - whole:,} of its rows lack an end, and give no {what}")
    if element.ends and not any(len(end.columns) > 1 for end in element.ends[is_foreign_key:]):
        sought = element.ends[is_foreign_key:]
        columns = " or ".join(end.columns[0] for end in sought)
        labels = " or ".join(dict.fromkeys(label for end in sought for label in end.labels))
        several = ", or more than one" if any(len(end.labels) > 1 for end in sought) else ""
        why = f"they give no {what}, for their {columns} names no {labels}{several}"
        guess.expect_rejects(table, scratch.dangling(table, sought, only), why)
    repeats = whole - scratch.distinct(table, [*ends, *element.key], only)
    if repeats and not is_foreign_key and not (element.label_from and element.ends):
        guess.note(table, f"{repeats:,} of its rows repeat an earlier {what}, and are merged into it")


def _sources(element: Element) -> tuple[Element, ...]:
    return element.ends[0].vertices if element.ends else ()
