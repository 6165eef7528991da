"""From one label's admitted rows to the change that they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graph_assets.loading.resolve.admission import Verdict
from graph_assets.loading.resolve.fold import fold
from graph_assets.loading.resolve.outcome import Policy, properties_needed
from graph_assets.plan.mapping import Strategy
from graph_assets.plan.schema import Label
from graph_assets.tables import groups
from graph_assets.tables.batch import MAPPING, PLACE_NAMES, all_failures, failures, numpy_column
from graph_assets.tables.elements import ALIAS, AT, KEY, arrow_schema, conform, identity, mask
from graph_assets.tables.ledger import Cause, FailureStage
from graph_assets.targets.base import Change, Graph


@dataclass(frozen=True)
class Admitted:
    """One label's rows, each with its Verdict."""

    label: Label
    rows: pa.Table
    keys: np.ndarray  # The number of each row's key,
    count: int  # out of this many.
    verdicts: np.ndarray
    stored: pa.Table  # As AT, the numbers of the keys that are stored, with any ALIAS.


@dataclass(frozen=True)
class Effect:
    """The change that rows add up to, and what became of each row."""

    change: Change
    applied: pa.Table  # The PLACE of the rows that took effect.
    failed: pa.Table  # The FAILURES of those that could not be combined with the element.


def overwrites(label: Label, rows: pa.Table, policy: Policy) -> bool:
    """Whether each of these rows replaces every property, so that the stored element need not be read."""
    return all(
        strategy is Strategy.REPLACE
        or name in label.key
        or (strategy is Strategy.OVERRIDE and not rows[name].null_count)
        for name, strategy in policy.strategies(label).items()
    )


def effect_of(graph: Graph, admitted: Admitted, policies: Sequence[Policy]) -> Effect:
    """Fold the admitted rows onto their stored elements."""
    label, rows, verdicts = admitted.label, admitted.rows, admitted.verdicts
    deleting, putting = verdicts == Verdict.DELETE, verdicts == Verdict.PUT
    deletes = rows.select(identity(label)).filter(deleting) if deleting.any() else None
    lives, ended = _incarnations(admitted, deleting)
    puts, lives = (rows, lives) if putting.all() else (rows.filter(putting), lives[putting])

    fields = arrow_schema(label)
    needed = properties_needed(graph, label, policies)
    old, old_lives = _stored(graph, admitted, puts, groups.firsts(lives, len(ended)), policies, needed)
    only = None if len(needed) == len(label.types) else tuple(needed)
    mappings = numpy_column(puts, MAPPING)
    folded = fold(
        label,
        pa.concat_tables([conform(old, fields), conform(puts, fields)] if len(old) else [conform(puts, fields)]),
        np.concatenate([old_lives, lives]),
        np.concatenate([np.resize(mappings[:1], len(old)), mappings]),
        [policy.strategies(label) for policy in policies],
    )
    # A stored element whose rows all failed has no key here, and stays as it is.
    written = mask(folded.elements[KEY].is_valid()) & ~ended[folded.keys]
    elements = folded.elements if written.all() else folded.elements.filter(written)

    faults = {row - len(old): fault for row, fault in folded.faults.items()}
    applied = verdicts <= Verdict.DELETE
    applied[np.flatnonzero(putting)[list(faults)]] = False
    places = pa.array(groups.lasts(folded.keys[written], len(ended))[lives])
    input_rows = puts.select(PLACE_NAMES).append_column(AT, places).filter(applied[putting] & ~ended[lives])
    return Effect(
        Change(label, elements, deletes, new=not len(old) and deletes is None, input_rows=input_rows, only=only),
        rows.select(PLACE_NAMES).filter(applied),
        _failures(puts.select(PLACE_NAMES), faults),
    )


def _failures(places: pa.Table, faults: dict[int, tuple[Cause, str, str]]) -> pa.Table:
    alike: dict[tuple[Cause, str], dict[int, str]] = {}
    for row, (cause, name, reason) in faults.items():
        alike.setdefault((cause, name), {})[row] = reason
    return all_failures(
        [failures(places.take(list(own)), FailureStage.INSERT, *why, list(own.values())) for why, own in alike.items()]
    )


def _incarnations(admitted: Admitted, deleting: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for the element that each row acts on, and by that number, whether the element is deleted.

    It is the key's number until a delete, and a new one after each: put A, delete A, put A act on two elements.
    """
    lives, rows = admitted.keys, np.arange(len(deleting))
    if deleting.any():
        order = np.argsort(lives, kind="stable")
        latest = np.roll(np.maximum.accumulate(np.where(deleting[order], rows, -1)), 1)
        reborn = (rows > 0) & (latest >= 0) & (lives[order][latest] == lives[order])
        lives = lives.copy()
        lives[order[reborn]] = admitted.count + order[latest[reborn]]
    return lives, groups.flags(lives[deleting], admitted.count + len(rows))


def _stored(
    graph: Graph, admitted: Admitted, puts: pa.Table, firsts: np.ndarray, policies: Sequence[Policy], names: list[str]
) -> tuple[pa.Table, np.ndarray]:
    """What the puts need of the stored elements that they meet, and the numbers of those."""
    label = admitted.label
    stored = admitted.stored.filter(firsts[numpy_column(admitted.stored, AT)] < len(puts))
    if len(stored) and not all(
        overwrites(label, puts, policies[each]) for each in np.unique(numpy_column(puts, MAPPING))
    ):
        wanted = puts.select(identity(label)).take(firsts[numpy_column(stored, AT)])
        found = graph.find(label, wanted, names)
        stored = stored.take(found[AT]).select([name for name in (AT, ALIAS) if name in stored.column_names])
        for name in names:
            stored = stored.append_column(name, found[name])
    return stored, numpy_column(stored, AT)
