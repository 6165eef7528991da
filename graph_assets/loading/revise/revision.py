"""A revision: all that a draft would do to the graph, worked out but not written."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.manifest import Contribution
from graph_assets.loading.ledger.rejects import NO_REJECTS, contribution_ids, with_cause
from graph_assets.loading.ledger.segments import Family
from graph_assets.loading.ledger.spool import Span
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.spooling import Reading
from graph_assets.plan.schema import Cardinality, Label
from graph_assets.tables import keys
from graph_assets.tables.elements import KEY, as_array, mask, with_columns
from graph_assets.tables.hashing import hash_rows, mix
from graph_assets.tables.ledger import Cause


@dataclass(frozen=True)
class Write:
    """Spooled puts or deletes of one label."""

    label: Label
    elements: Span  # Whole ones to put, or the identities to delete.
    deletes: bool = False
    new: bool = False
    input_rows: Span | None = None  # As `Change.input_rows`, without texts.


@dataclass
class Revision:
    """A draft, with the writes, rejects and counts that it leads to."""

    draft: Draft
    writes: list[Write] = field(default_factory=list)
    # Elements, by the contribution that is the cause. Orphaned edges go with their vertex.
    written: Counter[str] = field(default_factory=Counter)
    removed: Counter[str] = field(default_factory=Counter)
    orphaned: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # New rows that were skipped, as their key exists.
    released: int = 0  # Edges of earlier runs that have found their endpoints.
    rejects: list[pa.Table] = field(default_factory=list)  # Of the rows that were folded.
    cleared: list[pa.Table] = field(default_factory=list)  # The rejects that those rows had before.
    folded: set[str] = field(default_factory=set)  # The segments that have such rows.
    loose_bases: dict[Label, list[np.ndarray]] = field(default_factory=dict)  # Identities that no row names any more.
    orphans: dict[Family, list[np.ndarray]] = field(
        default_factory=dict
    )  # Edges to fold once the vertices are written.
    checksum: int = 0  # Equal for two revisions that lead to the same graph.

    def source(self, id: str) -> Contribution | None:
        return self.draft.manifest.contributions.get(id) or self.draft.ledger.manifest.contributions.get(id)

    def rejected_rows(self, reading: Reading) -> int:
        rejects = pa.concat_tables([NO_REJECTS, *reading.rejects, *self.rejects])
        own = mask(pc.equal(contribution_ids(rejects), reading.source.id)) & ~with_cause(rejects, Cause.WAITING)
        return len(rejects["line"].filter(own).unique())

    def put(self, label: Label, elements: pa.Table, *, new: bool, input_rows: pa.Table | None = None) -> None:
        if len(elements):
            spool = self.draft.ledger.spool
            self.writes.append(
                Write(label, spool.add_table(elements), new=new, input_rows=input_rows and spool.add_table(input_rows))
            )
            own = as_array(elements[KEY])
            self.note(label, with_columns(elements, {KEY: pc.if_else(keys.is_generated(own), None, own)}))

    def delete(self, label: Label, identities: pa.Table) -> None:
        if len(identities):
            self.writes.append(Write(label, self.draft.ledger.spool.add_table(identities), deletes=True))
            self.note(label, identities)

    def note(self, label: Label, rows: pa.Table) -> None:
        """Add the rows to the checksum."""
        sets = [name for name, of in label.types.items() if of.cardinality is Cardinality.SET]
        self.checksum = (self.checksum + int(mix(hash_rows(rows, sets), abs(hash(str(label)))).sum())) % 2**64
