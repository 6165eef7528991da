"""Text to cells, for files and messages alike: delimited records and JSON objects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from graph_assets.plan.inputs.text import Format, TextLayout
from graph_assets.sources.text import record_ends
from graph_assets.sources.text.delimited import parse_delimited
from graph_assets.sources.text.json_cells import parse_json
from graph_assets.sources.text.limits import MAX_RECORD_BYTES
from graph_assets.sources.text.quoting import Malformed, grammar_of
from graph_assets.sources.text.records import BOM, Parsed, Records
from graph_assets.sources.text.splitter import ignorable

__all__ = ["Parsed", "parse_block", "parse_records"]

_NOT_UTF8 = "it is not valid utf-8"


def parse_records(
    texts: Sequence[bytes] | pa.Array,
    layout: TextLayout,
    names: Sequence[str] | None = None,
    undecodable: str = _NOT_UTF8,
) -> Parsed:
    """One row for each UTF-8 text. Blank and null texts, and those that match `skipped_line`, are skipped rows.

    Delimited columns are `names`, or else the layout's, or else "0", "1", ... as far as the first row reaches.
    """
    if isinstance(texts, pa.Array):
        texts = texts.cast(pa.binary()).to_pylist()
    if end := layout.record_delimiter:
        texts = [record_ends.as_lines(text or b"", end) for text in texts]
    too_long = [row for row, text in enumerate(texts) if text and len(text) > MAX_RECORD_BYTES]
    records = Records.of([(text or b"")[: MAX_RECORD_BYTES + 1].removeprefix(BOM).rstrip(b"\r\n") for text in texts])
    skipped = dict.fromkeys(np.flatnonzero(ignorable(records, layout)).tolist(), "the line is blank or a comment")
    faults = dict.fromkeys(too_long, f"it is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB")
    if layout.format is Format.DELIMITED:
        names = names or layout.names or _numbered(records, layout, skipped)
    parsed = parse_block(records, layout, names or (), undecodable, skipped | faults)
    faults = {row: fault for row, fault in parsed.faults.items() if row not in skipped}
    return replace(parsed, faults=faults, skipped=parsed.skipped | skipped)


def parse_block(
    records: Records, layout: TextLayout, names: Sequence[str], undecodable: str, faults: dict[int, str] | None = None
) -> Parsed:
    """One row for each record. `undecodable` is the fault of those that are not UTF-8."""
    faults = dict.fromkeys(records.undecodable().tolist(), undecodable) | (faults or {})
    if layout.format is not Format.DELIMITED:
        return parse_json(records, faults, layout.may_be_read)
    if end := layout.record_delimiter:
        return record_ends.restored(parse_delimited(record_ends.stripped(records, end), layout, names, faults), end)
    return parse_delimited(records, layout, names, faults)


def _numbered(records: Records, layout: TextLayout, skipped: dict[int, str]) -> list[str]:
    for row in range(len(records)):
        try:
            if row not in skipped:
                return [str(index) for index in range(len(grammar_of(layout).cells(records.text(row))))]
        except Malformed:
            continue
    return ["0"]
