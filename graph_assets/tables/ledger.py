"""Our bookkeeping, as vertices of internal labels.

A graph stores them like any other element, so they share the data's transaction, staging graph or journal. These labels
are part of the stored format. Their `layout` is a `Chunk.row_format`.
"""

import hashlib
import json
from enum import StrEnum

from graph_assets.plan.schema import TEXT, Kind, Label, Property, Scalar, Type

_NUMBER = Type(Scalar.INT64)
_BYTES = Type(Scalar.BLOB)


class FailureStage(StrEnum):
    """Where a row failed. Each has its own error limit."""

    READ = "read"
    PARSE = "parse"
    INSERT = "insert"


class Cause(StrEnum):
    """Stable codes for why a row was rejected."""

    UNREADABLE = "unreadable"
    BAD_VALUE = "bad_value"
    MISSING_VALUE = "missing_value"
    FAILED_RULE = "failed_rule"
    MISSING_ENDPOINT = "missing_endpoint"
    AMBIGUOUS_ENDPOINT = "ambiguous_endpoint"
    KEY_TAKEN = "key_taken"
    KEY_ABSENT = "key_absent"
    OVERFLOW = "overflow"
    REFUSED = "refused"
    WAITING = "waiting"  # An edge whose endpoints may yet arrive. It is no error.
    UNTRIED = "untried"  # Edited in a failure file, or added to one, and not applied yet.


def digest(*names: str) -> str:
    """A key or a file name that stands for any texts."""
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:32]


def _label(name: str, **types: Type) -> Label:
    return Label(Kind.VERTEX, name, tuple(Property(*each) for each in types.items()), id_type=TEXT)


# `json` is an entry of loading/ledger/manifest.py. A segment's rows are the blob with its id.
MANIFEST = _label("~manifest", type=TEXT, json=TEXT)
BLOBS = _label("~blobs", data=_BYTES)

# A row that a mapping could not load. `element` numbers the failed item of an unfolded row, or is -1 for all of it.
# The key is the contribution's id, the line and the element, joined by colons.
REJECTS = _label(
    "~rejects",
    pipeline=TEXT,
    struct=TEXT,
    mapping=TEXT,
    split=TEXT,
    line=_NUMBER,
    element=_NUMBER,
    stage=TEXT,
    cause=TEXT,
    column=TEXT,
    reason=TEXT,
    text=_BYTES,  # Null for a row that had loaded, and fails since something else changed.
    layout=TEXT,
    time=_NUMBER,  # Nanoseconds since the epoch.
)

# The text that stands in for a source row, or null if the user gave the row up. A row that was added by hand has no
# `original`. The key is the contribution's id and the line.
REPAIRS = _label("~repairs", pipeline=TEXT, mapping=TEXT, original=_BYTES, text=_BYTES, layout=TEXT)

# The digest of an edited failure file that was taken in, or the stamp of a large one that is up to date;
# or in `rows`, the digests of rows that no copy may add again.
FAILURE_FILES = _label("~failure_files", pipeline=TEXT, adopted=TEXT, rows=_BYTES)

# Of format 1. loading/prepare/upgrade.py turns the first two into contributions, and `trace` falls back on the third.
PROGRESS = _label("~progress", pipeline=TEXT, mapping=TEXT, split=TEXT, position=TEXT, read=_NUMBER, skipped=_NUMBER)
WAITING = _label(
    "~waiting", pipeline=TEXT, mapping=TEXT, split=TEXT, rows=_NUMBER, terms=TEXT, edges=_BYTES, time=_NUMBER
)
ORIGINS = _label("~origins", run=TEXT, pipeline=TEXT, mapping=TEXT, split=TEXT, time=_NUMBER)

LEDGER = (BLOBS, MANIFEST, REJECTS, REPAIRS, FAILURE_FILES)
LEDGER_1 = (PROGRESS, WAITING, ORIGINS)
