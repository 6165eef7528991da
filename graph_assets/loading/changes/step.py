"""Turns a step over change events into one over the table that they describe."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from graph_assets.loading.changes.replicator import Replicator
from graph_assets.loading.changes.source import ReplicaSource
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.options import Mode
from graph_assets.plan.changes import ReplicaInput
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Step
from graph_assets.sources.base import Source


@contextmanager
def replicated(
    context: Context, ledger: Ledger, step: Step, mappings: Sequence[Mapping], events: Source
) -> Iterator[tuple[Step, Source]]:
    """Fold the new events into the replica, and give the step and the source that read it. The block loads them."""
    assert step.struct.changes
    names, reads_events = list(map(step.name_of, mappings)), context.options.mode is not Mode.FAILURES
    replicator, input = Replicator(context, ledger, step.struct, events), ReplicaInput(changes=step.struct.changes)
    if reads_events:
        replicator.catch_up()
    for report in (context.report.mappings[name] for name in names):
        report.read, report.skipped = report.read + replicator.skipped, report.skipped + replicator.skipped
    yield replace(step, struct=replace(step.struct, input=input)), ReplicaSource(input, replicator.table)
    if reads_events:
        replicator.applied(names)
