"""What the ledger says of a mapping, over all runs so far."""

from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, DataVersion, Manifest, Role, Status
from graph_assets.loading.ledger.rejects import (
    NO_REJECTS,
    contribution_ids,
    in_order,
    reject_keys,
    row_keys,
    with_cause,
)
from graph_assets.loading.ledger.segments import SEGMENT, identities, identity_hashes, key_columns
from graph_assets.loading.read.accounting import examples
from graph_assets.loading.report import SAMPLE_SIZE, MappingTotals
from graph_assets.tables import groups
from graph_assets.tables.batch import ELEMENT, numpy_column
from graph_assets.tables.chunk import Position
from graph_assets.tables.elements import AT, KEY, LINE, as_array, mask
from graph_assets.tables.hashing import distinct, joined
from graph_assets.tables.ledger import REJECTS, Cause, FailureStage

_SUMMARY = [KEY, "stage", "cause", "time", "split", "line"]  # A reject's other columns are read only for the examples.


def totals_of(
    ledger: Ledger, pipeline: str, mapping: str, windows: Collection[str] = (), splits: Collection[str] | None = None
) -> MappingTotals:
    """A mapping's elements and rejects, overall and within these time partitions or splits."""

    def is_asked(each: Contribution | DataVersion) -> bool:
        split = each.split if isinstance(each, DataVersion) else each.parent or each.split
        return (not windows or each.window in windows) and (splits is None or split in splits)

    manifest = ledger.manifest
    sources = [each for each in manifest.contributions.values() if (each.pipeline, each.mapping) == (pipeline, mapping)]
    versions = [each for each in manifest.versions.values() if (each.pipeline, each.mapping) == (pipeline, mapping)]
    asked = list(filter(is_asked, sources))
    ids, everything = pa.array([each.id for each in asked], pa.string()), len(asked) == len(sources)
    # There may be millions of rejects. Keep only those that lower the count of elements, and the waiting edges.
    kept, firsts = [NO_REJECTS.select([KEY, "stage", "cause"])], NO_REJECTS.select(_SUMMARY)
    causes = Counter[str]()
    for table in ledger.graph.scan_columns(REJECTS, _SUMMARY, {"pipeline": pipeline, "mapping": mapping}):
        needed = mask(pc.equal(table["stage"], FailureStage.INSERT.value)) | with_cause(table, Cause.WAITING)
        kept.append(table.select(kept[0].column_names).filter(needed | _has_records(mapping)))
        table = table if everything else table.filter(pc.is_in(contribution_ids(table), ids))
        for cause, own in groups.split(table, table["cause"]):
            causes[cause] += len(own)
            own = pa.concat_tables([firsts.filter(with_cause(firsts, Cause(cause))), own])
            first = pc.select_k_unstable(own, SAMPLE_SIZE, [(name, "ascending") for name in ("time", "split", "line")])
            firsts = pa.concat_tables([firsts.filter(~with_cause(firsts, Cause(cause))), own.take(first)])
    rejects = pa.concat_tables(kept)
    elements = asked_elements = count_elements(ledger, sources, rejects)
    if not everything:
        rejects = rejects.filter(pc.is_in(contribution_ids(rejects), ids))
        asked_elements = count_elements(ledger, asked, rejects)
    shown = in_order(ledger.graph.find(REJECTS, firsts.select([KEY]), NO_REJECTS.column_names)) if firsts else firsts
    return MappingTotals(
        elements,
        asked_elements if windows or splits is not None else None,
        causes,
        examples(shown, len(shown)),
        count_waiting(rejects),
        max((each.time for each in versions if is_asked(each)), default=0),
    )


def _has_records(mapping: str) -> bool:
    return mapping.startswith("record/")


def count_waiting(rejects: pa.Table) -> int:
    return len(row_keys(rejects.filter(with_cause(rejects, Cause.WAITING))).unique())


def count_elements(ledger: Ledger, sources: Sequence[Contribution], rejects: pa.Table | None = None) -> int:
    """How many of the graph's elements the rows of these contributions name."""
    manifest, ids = ledger.manifest, {each.id for each in sources}
    segments = [each for source in sources for each in manifest.segments_of(source, Role.ROWS)]
    if not segments:
        records = sum(each.rows for each in sources if _has_records(each.mapping) and each.status is Status.CURRENT)
        return max(records - len(rejects or ()), 0)
    if rejects is None:
        rejects = read_entries(ledger.graph, REJECTS, pipeline=sources[0].pipeline, mapping=sources[0].mapping)
    refused = as_array(rejects[KEY].filter(pc.equal(rejects["stage"], FailureStage.INSERT.value)))
    deletes = any(each.deletes for each in manifest.segments.values())
    schema, total = ledger.graph.schema(), 0
    for label in filter(None, (schema.label(*name) for name in {(each.kind, each.label) for each in segments})):
        writers = {
            each.contribution
            for each in manifest.segments.values()
            if (each.kind, each.label) == (label.kind, label.name)
        }
        if writers <= ids and (deletes or (ledger.graph.capabilities.counts and not ledger.has_foreign_elements)):
            total += ledger.graph.count(label)
            continue
        hashes, owners = [], pa.array([each.contribution for each in segments])
        for rows in ledger.read(segments, label, [*key_columns(label), LINE, ELEMENT]):
            if len(refused):
                own = reject_keys(owners.take(rows[SEGMENT]), numpy_column(rows, LINE), numpy_column(rows, ELEMENT))
                rows = rows.filter(~mask(pc.is_in(own, refused)))
            if deletes:  # Only the graph knows which of them a later row has deleted.
                rows = rows.take(ledger.graph.find(label, identities(label, rows).drop_null())[AT])
            hashes.append(distinct(identity_hashes(label, rows)))
        total += len(distinct(joined(hashes)))
    return total


def positions(manifest: Manifest, pipeline: str, mapping: str) -> dict[str, Position]:
    """The checkpoint of each of the mapping's splits."""
    return {
        each.split: each.position
        for each in manifest.contributions.values()
        if (each.pipeline, each.mapping, each.status) == (pipeline, mapping, Status.CURRENT) and each.position
    }
