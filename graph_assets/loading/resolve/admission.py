"""Checks each row against the primary key and unique constraints, given what is stored and the rows before it.

Most rows are checked all at once. Only those that contend for a key or a unique value go one by one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from graph_assets.plan.binding import Operation
from graph_assets.tables.groups import firsts, flags

NOBODY = -1
OUTSIDER = -2  # A stored element that no row names.
ANY_SHAPE = -3


class Verdict(IntEnum):
    """What a row does, or from TAKEN on, why it is rejected."""

    PUT = 0
    DELETE = 1
    SKIP = 2
    TAKEN = 3
    ABSENT = 4
    OTHER_SHAPE = 5  # The key belongs to another label, or to an edge with other endpoints.
    CLAIMED = 6  # Plus the claim's index.


# By operation: the verdict when the key is absent, and when it is present.
_VERDICTS = {
    Operation.UPSERT: (Verdict.PUT, Verdict.PUT),
    Operation.CREATE: (Verdict.PUT, Verdict.TAKEN),
    Operation.CREATE_OR_SKIP: (Verdict.PUT, Verdict.SKIP),
    Operation.ADD: (Verdict.PUT, Verdict.PUT),
    Operation.UPDATE: (Verdict.ABSENT, Verdict.PUT),
    Operation.DELETE: (Verdict.ABSENT, Verdict.DELETE),
}
_TABLE = np.array([_VERDICTS[operation] for operation in Operation], np.int16)


@dataclass(frozen=True)
class Claim:
    """A unique constraint on one column. Its values are numbered from 0, and null is NOBODY."""

    name: str
    asked: np.ndarray  # By row.
    clears: np.ndarray  # By row: its null gives up the element's value.
    binds: np.ndarray  # By row: its mapping demands uniqueness.
    held: np.ndarray  # By key: the stored element's value.
    holders: np.ndarray  # By value: the key of the stored element that has it, NOBODY or OUTSIDER.
    permanent: bool = False  # An element cannot change its value.


def admit(
    keys: np.ndarray,
    operations: np.ndarray,
    shapes: np.ndarray,
    stored: np.ndarray,
    claims: Sequence[Claim],
    applies: Callable[[int, int], bool] | None = None,
) -> np.ndarray:
    """Each row's Verdict.

    A shape is a number for what an update may not change: the label and the endpoints.
    `stored` has the shape of each key's stored element, or NOBODY.
    `applies` is called in order with each admitted row and its verdict. If it says no, the row takes no unique value.
    """
    if applies:
        return np.array(_one_by_one(np.arange(len(keys)), keys, operations, shapes, stored, claims, applies))
    count = len(stored)
    present = stored[keys] != NOBODY
    verdicts = _TABLE[operations, present.astype(np.int8)]
    expected = np.where(stored == NOBODY, shapes[firsts(keys, count)], stored)
    repeated = np.bincount(keys, minlength=count)[keys] > 1
    contended = flags(keys[(shapes != expected[keys]) | (repeated & (operations != Operation.UPSERT))], count)
    for claim in claims:
        contended |= _contended(claim, keys, count)
    if len(rows := np.flatnonzero(contended[keys])):
        verdicts[rows] = _one_by_one(rows, keys, operations, shapes, stored, claims)
    return verdicts


def _contended(claim: Claim, keys: np.ndarray, count: int) -> np.ndarray:
    asking = np.flatnonzero(claim.asked != NOBODY)
    values, askers = claim.asked[asking], keys[asking]
    owners = claim.holders.copy()
    free = owners[values] == NOBODY
    owners[values[free]] = askers[free]
    disputed = flags(values[owners[values] != askers], len(owners))
    holders = claim.holders[disputed]
    contended = flags(askers[disputed[values]], count) | flags(holders[holders >= 0], count)
    if claim.permanent:
        own = claim.held.copy()
        unset = own[askers] == NOBODY
        own[askers[unset]] = values[unset]
        contended |= flags(askers[own[askers] != values], count)
    return contended


def _one_by_one(
    rows: np.ndarray,
    keys: np.ndarray,
    operations: np.ndarray,
    shapes: np.ndarray,
    stored: np.ndarray,
    claims: Sequence[Claim],
    applies: Callable[[int, int], bool] = lambda row, verdict: True,
) -> list[int]:
    current = stored.tolist()
    states = [(claim, claim.held.tolist(), claim.holders.tolist()) for claim in claims]
    verdicts: list[int] = []
    columns = (rows, keys[rows], operations[rows], shapes[rows])
    for row, key, operation, shape in zip(*(column.tolist() for column in columns), strict=True):
        present = current[key] != NOBODY
        verdict: int = _VERDICTS[operation][present]
        if present and verdict <= Verdict.DELETE and shape not in (current[key], ANY_SHAPE):
            verdict = Verdict.OTHER_SHAPE
        for index, (claim, held, holders) in enumerate(states):
            value = claim.asked[row]
            if verdict == Verdict.PUT and value != NOBODY and claim.binds[row]:
                changes = claim.permanent and held[key] not in (NOBODY, value)
                if changes or holders[value] not in (NOBODY, key):
                    verdict = Verdict.CLAIMED + index
        if verdict <= Verdict.DELETE and applies(row, verdict):
            for claim, held, holders in states:
                _move(held, holders, key, verdict, claim.asked[row], claim.clears[row])
            current[key] = shape if verdict == Verdict.PUT else NOBODY
        verdicts.append(verdict)
    return verdicts


def _move(held: list[int], holders: list[int], key: int, verdict: int, value: int, clears: bool) -> None:
    """Record who has which value after an accepted row."""
    if verdict == Verdict.DELETE:
        value, clears = NOBODY, True
    if clears or value != NOBODY:
        if held[key] != NOBODY and holders[held[key]] == key:
            holders[held[key]] = NOBODY
        held[key] = value
    if value != NOBODY:
        holders[value] = key
