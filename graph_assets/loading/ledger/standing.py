"""What the ledger says of a mapping, over all runs so far."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Manifest, Role, Status, Version
from graph_assets.loading.ledger.rejects import (
    NO_REJECTS,
    contribution_ids,
    in_order,
    reject_keys,
    row_keys,
    with_cause,
)
from graph_assets.loading.ledger.segments import SEGMENT, identities, identity_hashes, key_columns
from graph_assets.loading.report import SAMPLE_SIZE
from graph_assets.tables import groups
from graph_assets.tables.batch import ELEMENT, numbers
from graph_assets.tables.chunk import Position
from graph_assets.tables.elements import AT, KEY, LINE, conform, mask, whole
from graph_assets.tables.hashing import distinct, joined
from graph_assets.tables.ledger import REJECTS, Cause, Stage


@dataclass(frozen=True)
class Standing:
    elements: int  # Of the whole mapping. For records, the rows that were written.
    own_elements: int  # Of the partitions that were asked about, like all that follows.
    causes: Counter[str]  # Of the rejects that stand, waiting edges included.
    examples: pa.Table  # The first of those rejects, for each cause.
    waiting: int  # Rows.
    changed: int  # When the graph last changed through these rows, or 0.


def standing_of(
    ledger: Ledger, pipeline: str, mapping: str, windows: Collection[str] = (), splits: Collection[str] | None = None
) -> Standing:
    def is_asked(each: Contribution | Version) -> bool:
        split = each.split if isinstance(each, Version) else each.parent or each.split
        return (not windows or each.window in windows) and (splits is None or split in splits)

    manifest = ledger.manifest
    sources = [each for each in manifest.contributions.values() if (each.pipeline, each.mapping) == (pipeline, mapping)]
    versions = [each for each in manifest.versions.values() if (each.pipeline, each.mapping) == (pipeline, mapping)]
    asked = list(filter(is_asked, sources))
    ids, everything = pa.array([each.id for each in asked], pa.string()), len(asked) == len(sources)
    heads, examples, causes = [_heads(NO_REJECTS)], NO_REJECTS, Counter[str]()
    for table in ledger.graph.scan(REJECTS, {"pipeline": pipeline, "mapping": mapping}):
        # Without their texts, even millions fit in memory.
        heads.append(_heads(table))
        table = table if everything else table.filter(pc.is_in(contribution_ids(table), ids))
        for cause, own in groups.split(conform(table, NO_REJECTS.schema), table["cause"]):
            causes[cause] += len(own)
            first = pc.select_k_unstable(own, SAMPLE_SIZE, [(name, "ascending") for name in ("time", "split", "line")])
            examples = pa.concat_tables([examples, own.take(first)])
    rejects = pa.concat_tables(heads)
    elements = own_elements = count_elements(ledger, sources, rejects)
    if not everything:
        own_elements = count_elements(ledger, asked, rejects)
        rejects = rejects.filter(pc.is_in(contribution_ids(rejects), ids))
    changed = max((each.time for each in versions if is_asked(each)), default=0)
    return Standing(elements, own_elements, causes, in_order(examples), count_waiting(rejects), changed)


def _heads(rejects: pa.Table) -> pa.Table:
    return rejects.select([KEY, "stage", "cause"])


def count_waiting(rejects: pa.Table) -> int:
    return len(row_keys(rejects.filter(with_cause(rejects, Cause.WAITING))).unique())


def count_elements(ledger: Ledger, sources: Sequence[Contribution], rejects: pa.Table | None = None) -> int:
    """How many of the graph's elements the rows of these contributions name."""
    manifest, ids = ledger.manifest, {each.id for each in sources}
    segments = [each for source in sources for each in manifest.segments_of(source, Role.ROWS)]
    if not segments:
        records = sum(
            each.rows for each in sources if each.mapping.startswith("record/") and each.status is Status.CURRENT
        )
        return max(records - len(rejects or ()), 0)
    if rejects is None:
        rejects = read_entries(ledger.graph, REJECTS, pipeline=sources[0].pipeline, mapping=sources[0].mapping)
    refused = whole(rejects[KEY].filter(pc.equal(rejects["stage"], Stage.INSERT.value)))
    deletes = any(each.deletes for each in manifest.segments.values())
    schema, total = ledger.graph.schema(), 0
    for label in filter(None, (schema.label(*name) for name in {(each.kind, each.label) for each in segments})):
        writers = {
            each.contribution
            for each in manifest.segments.values()
            if (each.kind, each.label) == (label.kind, label.name)
        }
        if writers <= ids and (deletes or (ledger.graph.capabilities.counts and not ledger.has_strangers)):
            total += ledger.graph.count(label)
            continue
        hashes, owners = [], pa.array([each.contribution for each in segments])
        for rows in ledger.read(segments, label, [*key_columns(label), LINE, ELEMENT]):
            if len(refused):
                own = reject_keys(owners.take(rows[SEGMENT]), numbers(rows, LINE), numbers(rows, ELEMENT))
                rows = rows.filter(~mask(pc.is_in(own, refused)))
            if deletes:  # Only the graph knows which of them a later row has ended.
                rows = rows.take(ledger.graph.find(label, identities(label, rows).drop_null())[AT])
            hashes.append(distinct(identity_hashes(label, rows)))
        total += len(distinct(joined(hashes)))
    return total


def positions(manifest: Manifest, pipeline: str, mapping: str) -> dict[str, Position]:
    """Where each of the mapping's splits is to be read on."""
    return {
        each.split: each.position
        for each in manifest.contributions.values()
        if (each.pipeline, each.mapping, each.status) == (pipeline, mapping, Status.CURRENT) and each.position
    }
