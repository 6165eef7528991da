"""What a load would do: a dry run, and then what it wrote compared with the live graph."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from graph_assets.errors import LimitReached
from graph_assets.loading.run import Run
from graph_assets.plan.plan import Unit
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.comparing import same_elements
from graph_assets.tables.elements import AT, arrow_schema, identity
from graph_assets.targets.overlay import Overlay
from graph_assets.transform.labels import has_other_key


@dataclass
class Preview:
    """The differences between a dry run's graph and the live one."""

    # Elements by kind and label: created, changed, unchanged, deleted.
    labels: dict[tuple[Kind, str], Counter[str]] = field(default_factory=dict)
    schema_changes: list[str] = field(default_factory=list)


def preview(run: Run) -> Preview:
    """`run` is a dry run. Its report then has the rows' counts, and the limit that would stop the load."""
    assert run.options.dry_run
    with run.workspace.keeping_scratch():
        try:
            run.load_all()
        except LimitReached:
            if run.plan.transaction.unit is Unit.RUN:
                return Preview()
        with run.workspace.open() as graph:
            assert isinstance(graph, Overlay)
            before, after = graph.base.schema(), graph.schema()
            result = Preview(schema_changes=["remove all data and schema"] * graph.cleared)
            result.schema_changes += _schema_changes(Schema() if graph.cleared else before, after)
            named = {(each.kind, each.label) for each in run.report.mappings.values()}
            for label in after.labels:
                if counts := +_compare(graph, label, mapped=(label.kind, label.name) in named):
                    result.labels[label.kind, label.name] = counts
            return result


def _compare(graph: Overlay, label: Label, *, mapped: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    below = graph.underneath(label)
    below = None if below and has_other_key(below, label) else below
    fields = [each for each in arrow_schema(label) if each.name not in identity(label)]
    columns = [each.name for each in fields if below and each in list(arrow_schema(below))]
    for written in graph.top.scan(label):
        counts["created"] += len(written)
        if below:
            stored = graph.base.find(below, written.select(identity(label)), columns)
            same = same_elements(label, stored, written.take(numpy_column(stored, AT)))
            counts.update(created=-len(stored), changed=int((~same).sum()))
    counts["deleted"] = graph.count_deleted(label)
    if below and (mapped or +counts):
        counts["unchanged"] = graph.base.count(below) - counts["changed"] - counts["deleted"]
    return counts


def _schema_changes(before: Schema, after: Schema) -> Iterator[str]:
    yield from (f"remove {label}" for label in before.labels if after.label(label.kind, label.name) is None)
    for label in after.labels:
        if (old := before.label(label.kind, label.name)) is None:
            yield f"add {label}" + "".join(f", {name}: {of}" for name, of in label.types.items())
            continue
        for name, of in label.types.items():
            if name not in old.types:
                yield f"add property {name!r} ({of}) to {label}"
            elif old.types[name] != of:
                yield f"change property {name!r} of {label} to {of}"
    yield from (f"add index {index.name!r}" for index in after.indexes if index not in before.indexes)
    yield from (f"remove index {index.name!r}" for index in before.indexes if index not in after.indexes)
