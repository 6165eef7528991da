"""Skips the messages that a later one overwrites, as Kafka's log compaction would.

Decoding is most of a change stream's cost, and a backlog has many versions of each row. If a key's last message gives
the whole row, its earlier ones have no effect on the table, and are never decoded.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.sources.changes.connect import UNCHANGED, may_be_unchanged
from graph_assets.sources.changes.decoding import Decoded, Decoding
from graph_assets.sources.changes.formats import Action, Malformed
from graph_assets.tables import groups
from graph_assets.tables.elements import mask

# As in "op":"d". A key with a delete is decoded in full: after a change of key, the new row may need its old values.
_DELETE_SIGN = '"d"'


def decode_needed(
    decoding: Decoding, keys: pa.ChunkedArray, values: pa.ChunkedArray, *, every: bool = False
) -> Iterator[tuple[int, Decoded]]:
    """Decode consecutive messages of one partition, except superseded ones. Yields (index, events) in order."""
    needed, ahead = np.ones(len(keys), bool), dict[int, Decoded]()
    if decoding.keys_name_rows and len(keys) and not every:
        numbers, count = groups.number([keys])
        lasts = groups.lasts(numbers, count)
        repeated = np.bincount(numbers) > 1
        repeated[numbers[mask(keys.is_null())]] = False
        if repeated.any():
            repeated[numbers[mask(pc.match_substring_regex(values, _DELETE_SIGN))]] = False
        # Look ahead with a copy: decoding records the table's name, which must happen in the messages' order.
        early = copy(decoding)
        ahead = dict(_decode(early, keys, values, groups.flags(lasts[repeated], len(keys))))
        if early.table == decoding.table:
            complete = numbers[[index for index, each in ahead.items() if _is_whole_row(each)]]
            needed = ~groups.flags(complete, count)[numbers] | groups.flags(lasts, len(keys))
        else:
            ahead = {}
    others = _decode(decoding, keys, values, needed & ~groups.flags(np.array(list(ahead), int), len(keys)))
    for index in np.flatnonzero(needed).tolist():
        yield (index, ahead.pop(index)) if index in ahead else next(others)


def _decode(
    decoding: Decoding, keys: pa.ChunkedArray, values: pa.ChunkedArray, chosen: np.ndarray
) -> Iterator[tuple[int, Decoded]]:
    messages = (each.filter(chosen).to_numpy().tolist() for each in (keys, values))
    for index, key, value in zip(np.flatnonzero(chosen).tolist(), *messages, strict=True):
        try:
            yield index, decoding.events(key, value)
        except Malformed as error:
            yield index, error


def _is_whole_row(decoded: Decoded) -> bool:
    if isinstance(decoded, Malformed) or len(decoded) != 1:
        return False
    [(_, event)] = decoded
    if event.action is not Action.PUT or event.row is None:
        return False
    return not (may_be_unchanged(cells := event.row.values()) and any(each in UNCHANGED for each in cells))
