"""The entries of a failure file: how rejects are written there, and what a user's edits to them mean."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from graph_assets.loading.ledger.rejects import ADDED_BY_HAND
from graph_assets.plan.inputs import Input
from graph_assets.plan.schema import Kind
from graph_assets.sources.text.quoting import record_pattern
from graph_assets.tables.elements import KEY
from graph_assets.tables.ledger import FailureStage

Reject = dict[str, Any]

# A spreadsheet may put quotes around a comment.
_COMMENT = re.compile(rb'^("?#### (?:READ|PARSE|INSERT) ERROR:[^\n]*)(?:\n|\Z)', re.MULTILINE)
_IDS = re.compile(rb"\[id ([0-9a-f: -]+)\][^\[]*$")
_NOTE = re.compile(rb'^"?####[^\n]*\n?', re.MULTILINE)
# A row's line that starts with #### is escaped with a backslash, and so is one that looks escaped already.
_LOOKALIKE = re.compile(rb'^(?=\\*"?####)', re.MULTILINE)
_ESCAPE = re.compile(rb'^\\(?=\\*"?####)', re.MULTILINE)


@dataclass
class Repairs:
    """What a user did to a failure file's rows."""

    changed: list[Reject] = field(default_factory=list)  # With their new text.
    removed: list[Reject] = field(default_factory=list)
    added: list[bytes] = field(default_factory=list)
    outdated: int = 0  # Entries whose rejects are gone.


def entries(rejects: Iterable[Reject]) -> Iterator[bytes]:
    """Each is a comment with the reason, then the row's text. A row appears once, however often it failed."""
    for (split, line, text), group in groupby(rejects, lambda row: (row["split"], row["line"], row["text"])):
        rows = list(group)
        # An edge fails for want of the vertex that the same row failed to make, so the vertex's reason is given.
        first = min(rows, key=lambda row: (row["stage"] == FailureStage.INSERT, row["mapping"].startswith(Kind.EDGE)))
        place = split if split == ADDED_BY_HAND else f"{split}:{line}"
        column = f", column {first['column']}" if first["column"] else ""
        comment = f"#### {first['stage'].upper()} ERROR: {place}{column}: {first['reason']}"
        comment = f"{' '.join(comment.splitlines())} [id {' '.join(row[KEY] for row in rows)}]"
        yield b"%s\n%s\n" % (comment.encode(), _LOOKALIKE.sub(rb"\\", text))


def repairs(body: bytes, listed: Iterable[Reject], input: Input) -> Repairs:
    """How the entries in `body` differ from the rejects that were `listed` there."""
    unmet: defaultdict[str, list[Reject]] = defaultdict(list)
    for reject in listed:
        unmet[row_of(reject[KEY])].append(reject)
    record, result, loose = record_pattern(input.text_layout), Repairs(), []
    for keys, text in _parse(body):
        rejects = [each for key in keys for each in unmet.pop(row_of(key), [])]
        if rejects and _lines(rejects[0]["text"]) == _lines(text):
            continue
        records = [each.removesuffix(b"\r") for each in record.findall(text) if each.strip()]
        if keys and records:
            result.changed += [each | {"text": records[0]} for each in rejects]
            result.outdated += not rejects
        else:
            result.removed += rejects
        loose += records[bool(keys) :]
    # A row that only lost its comment is still the same reject, with its place, mappings and elements.
    by_text: defaultdict[bytes, dict[tuple[str, int], list[Reject]]] = defaultdict(dict)
    for rejects in unmet.values():
        by_text[rejects[0]["text"]].setdefault((rejects[0]["split"], rejects[0]["line"]), []).extend(rejects)
    for text in loose:
        if by_text.get(text):
            by_text[text].popitem()
        else:
            result.added.append(text)
    result.removed += [each for rows in by_text.values() for rejects in rows.values() for each in rejects]
    return result


def _parse(body: bytes) -> Iterator[tuple[list[str], bytes]]:
    """Each entry's reject keys and text."""
    pieces = [b"", *_COMMENT.split(body)]
    for comment, text in zip(pieces[::2], pieces[1::2], strict=True):
        ids = _IDS.search(comment)
        yield ids[1].decode().split() if ids else [], _ESCAPE.sub(b"", _NOTE.sub(b"", text))


def row_of(key: str) -> str:
    """A reject's key without its element, which may change each time that the row is tried."""
    return key.rpartition(":")[0]


def _lines(text: bytes) -> list[bytes]:
    return text.rstrip(b"\r\n").splitlines()
