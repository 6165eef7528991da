"""What the phases of one run share."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from graph_assets.errors import LoadError
from graph_assets.loading.ledger.manifest import Contribution
from graph_assets.loading.options import RunOptions
from graph_assets.loading.read.limits import LimitTracker
from graph_assets.loading.report import MappingReport, Report
from graph_assets.plan.plan import Plan, Step, Unit
from graph_assets.plan.schema import Label, Schema
from graph_assets.sources.base import Split
from graph_assets.targets.base import Graph
from graph_assets.transform.labels import Misfit, merge

_log = logging.getLogger(__name__)


class Observer:
    """Receives a run's progress, as a progress bar does."""

    def started(self, step: Step, splits: Sequence[Split], report: Report) -> None: ...

    def advanced(self, step: Step, split: str, share: float | None) -> None: ...


@dataclass(frozen=True)
class Context:
    """A run's settings, report and limits."""

    plan: Plan
    options: RunOptions
    run_id: str
    report: Report
    tracker: LimitTracker
    observer: Observer

    @property
    def writes_through(self) -> bool:
        """Whether a chunk is in the graph as soon as it is committed."""
        return not self.options.dry_run and self.plan.transaction.unit is Unit.CHUNK

    def warn(self, message: str) -> None:
        if message not in self.report.warnings:
            self.report.warnings.append(message)
            _log.warning("%s", message)

    def report_of(self, source: Contribution) -> MappingReport:
        """The report of a contribution's mapping. Removing a vertex may change another step's or pipeline's edges."""
        name = source.mapping if source.pipeline == self.plan.name else f"{source.mapping} of {source.pipeline}"
        if name not in self.report.mappings:
            own = {step.name_of(each): each.label for step in self.plan.steps for each in step.mappings}
            self.report.mappings[name] = MappingReport(name, source.mapping.partition("/")[0], own.get(name))
        return self.report.mappings[name]

    def define(self, graph: Graph, known: Schema, labels: Sequence[Label]) -> Schema:
        """Add the labels and properties that rows have brought to the graph's schema, and return that."""
        if _extended(known, labels) == known:
            return known
        with graph.lock():
            schema = _extended(graph.schema(), labels)
            if problems := graph.problems(schema):
                raise LoadError("\n".join(map(str, problems)))
            for warning in graph.warnings(schema):
                self.warn(warning)
            graph.define(schema)
        return schema


def _extended(schema: Schema, labels: Iterable[Label]) -> Schema:
    try:
        for label in labels:
            schema = schema.with_label(merge(schema.label(label.kind, label.name), label))
    except Misfit as misfit:
        raise LoadError(f"the schema was changed during this load: {misfit}") from misfit
    return schema
