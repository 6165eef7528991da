"""Finds files again that were renamed: their old name has gone, and their content is there under a new one."""

from collections.abc import Iterator, Sequence

from graph_assets.loading.ledger.manifest import Contribution, Status
from graph_assets.loading.survey.findings import Found
from graph_assets.loading.survey.probing import Probe, Prober
from graph_assets.sources.base import Source, Split

_MOST_TRIALS = 200  # Looking for a file that also grew means trying each old one on each new one.


def moves(
    source: Source, prober: Prober, lost: Sequence[Contribution], unknown: Sequence[Split], taken: set[str]
) -> Iterator[tuple[Contribution, Split, Probe]]:
    """Pairs `lost` contributions with `unknown` splits. The names in `taken` had other content before."""
    left = {each.id: each for each in lost if each.rows and each.position}
    by_content: dict[str | None, list[Contribution]] = {}
    for each in left.values():
        by_content.setdefault(source.content(each.position or {}), []).append(each)
    sizes, unmatched = {each.size for each in left.values()}, []
    for split in unknown:
        end = prober.end(split) if split.size in sizes else None
        twins = by_content.get(content, []) if end and (content := source.content(end)) else []
        twins = [each for each in twins if each.id in left and _may_be(each, split, taken)]
        if twins:
            twin = min(twins, key=lambda each: (each.status is not Status.CURRENT, each.split != split.name))
            yield left.pop(twin.id), split, Probe(Found.SAME, end)
        else:
            unmatched.append(split)
    # A log file may gain rows between its last reading and its rotation.
    recent = [each for each in left.values() if each.status is Status.CURRENT]
    for split in unmatched if len(recent) * len(unmatched) <= _MOST_TRIALS else ():
        for each in (each for each in recent if each.id in left and each.split != split.name):
            larger = (split.size or 0) > (each.size or 0) or source.content(each.position or {}) is None
            if larger and (probe := prober.probe(split, each.position)).found is not Found.REWRITTEN:
                yield left.pop(each.id), split, probe
                break


def _may_be(old: Contribution, split: Split, taken: set[str]) -> bool:
    """Whether the split may be `old` under a new name.

    An archived file's content counts as new if it turns up in a rewritten file, or in another time partition.
    """
    return old.status is Status.CURRENT or (split.name not in taken and old.window == split.window)
