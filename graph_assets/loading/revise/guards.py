"""Stops a revision whose input looks damaged rather than changed, such as a file that was cut short."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from graph_assets.errors import Undecided
from graph_assets.loading.ledger.manifest import Contribution, Manifest, Status
from graph_assets.loading.ledger.rejects import NO_REJECTS, with_cause
from graph_assets.loading.ledger.totals import count_elements
from graph_assets.loading.revise.revision import Revision
from graph_assets.loading.revise.spooling import Reading
from graph_assets.loading.survey.findings import Finding, Found
from graph_assets.plan.plan import Struct
from graph_assets.tables.ledger import Cause

_FEW = 100  # Elements that may always be removed.
_BAD_ROW_CAUSES = (Cause.UNREADABLE, Cause.BAD_VALUE, Cause.FAILED_RULE)


def guard(revision: Revision, struct: Struct, findings: Sequence[Finding]) -> None:
    """Raise if the revision should not go through unless the user allows it."""
    if struct.changes and all(each.found in (Found.NEW, Found.SAME, Found.GROWN, Found.PATCHED) for each in findings):
        return  # Each of these rows had a delete event of its own.
    doubts = [
        *_vanished_columns(revision, findings),
        *_emptied(revision, struct, findings),
        *_too_many(revision, struct),
        *_newly_rejected(revision, findings),
        *_maybe_cut(revision, struct, findings),
    ]
    if doubts:
        raise Undecided(
            f"nothing was taken back, for {doubts[0]}.\n  If that is meant, run once with --allow-removals true,"
            " or with allow_removals in the run config."
        )


def _vanished_columns(revision: Revision, findings: Sequence[Finding]) -> Iterator[str]:
    """Columns that gave values before and are missing now. A file that is gone is compared with all new files."""
    readings, arrived = revision.draft.readings, dict[str, list[Reading]]()
    for each in findings:
        if each.found is Found.NEW and each.new and each.new.id in readings:
            arrived.setdefault(each.new.mapping, []).append(readings[each.new.id])
    for finding in findings:
        old, new = finding.old, finding.new
        if not old or (finding.found is not Found.PATCHED and old.id in revision.draft.manifest.contributions):
            continue
        successors = filter(None, [readings.get(new.id)]) if new else arrived.get(old.mapping, ())
        alike = [each for each in successors if each.segments and each.source.fingerprint == old.fingerprint]
        if alike and (names := [name for name in old.columns if not any(name in each.columns for each in alike)]):
            split = alike[0].source.split
            yield f"{split} no longer has the column {', '.join(map(repr, names))}, which gave values before"


def _emptied(revision: Revision, struct: Struct, findings: Sequence[Finding]) -> Iterator[str]:
    sources = {
        (each.old.pipeline, each.old.mapping) for each in findings if each.old and each.found is not Found.UNMAPPED
    }

    def rows(manifest: Manifest) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()
        for each in manifest.contributions.values():
            if (each.pipeline, each.mapping) in sources and each.status is not Status.ADDED:
                counts.update(dict.fromkeys({(each.mapping, ""), (each.mapping, each.window)}, each.rows))
        return +counts

    before, after = rows(revision.draft.ledger.manifest), rows(revision.draft.manifest)
    cut = {each.old.window for each in findings if each.old and each.found is Found.REWRITTEN and struct.input.archives}
    for mapping, window in sorted(before.keys() - after.keys()):
        # A window is also left empty when its file is renamed, or its table's rows are corrected, to another day.
        if not window or revision.removed or window in cut or after[mapping, ""] < before[mapping, ""]:
            yield f"{_named(struct, window)} would be left with no rows"


def _too_many(revision: Revision, struct: Struct) -> Iterator[str]:
    ledger, removed = revision.draft.ledger, Counter[tuple[str, str, str]]()
    for id, count in revision.removed.items():
        if source := revision.source(id):
            removed.update(
                dict.fromkeys({(source.pipeline, source.mapping, each) for each in ("", source.window)}, count)
            )
    for (pipeline, mapping, window), count in removed.items():
        if count > _FEW:
            own = [e for e in ledger.manifest.contributions.values() if (e.pipeline, e.mapping) == (pipeline, mapping)]
            total = count_elements(ledger, [each for each in own if window in ("", each.window)])
            if count > struct.max_removed * total:
                part, most = f"{mapping} in {window}" if window else mapping, f"max_removed is {struct.max_removed:g}"
                yield f"{count:,} of the {total:,} elements of {part} would be removed, and {most}"


def _newly_rejected(revision: Revision, findings: Sequence[Finding]) -> Iterator[str]:
    if not revision.removed:
        return
    draft = revision.draft
    olds: list[Contribution] = [each.old for each in findings if each.old and each.found is not Found.SAME]
    known = Counter(text for each in olds for text in draft.rejects(each)["text"].to_pylist())
    tables = [each for reading in draft.readings.values() for each in reading.rejects]
    rejects = pa.concat_tables([NO_REJECTS, *tables, *revision.rejects])
    rejects = rejects.filter(with_cause(rejects, *_BAD_ROW_CAUSES))
    texts = rejects["text"].to_pylist()
    if len(news := np.flatnonzero([text is not None and text not in known for text in texts])):
        [first] = rejects.take(news[:1]).to_pylist()
        yield (
            f"{revision.removed.total():,} elements would be removed while {len(news):,} rows are newly rejected,"
            f" and those may be the same. The first is {first['split']}:{first['line']}: {first['reason']}"
        )


def _maybe_cut(revision: Revision, struct: Struct, findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings if struct.input.hides_truncation else ():
        old, reading = finding.old, finding.new and revision.draft.readings.get(finding.new.id)
        replaced = finding.found is Found.REWRITTEN and old and old.id not in revision.draft.manifest.contributions
        if replaced and old and reading and (reading.source.rows < old.rows or revision.removed[old.id]):
            yield f"{old.split} lacks rows that it had, and its compression cannot show whether it was cut short"


def _named(struct: Struct, window: str) -> str:
    return f"the partition {window} of {struct.id}" if window else f"the struct {struct.id}"
