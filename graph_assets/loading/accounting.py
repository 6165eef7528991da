"""Adds what became of each row of a chunk to its mappings' reports."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.report import SAMPLE_SIZE, MappingReport, Rejected
from graph_assets.loading.resolve import Outcome
from graph_assets.tables.batch import MAPPING, ROW, numbers
from graph_assets.tables.chunk import Chunk
from graph_assets.transform.mapper import Mapped

_SHOWN_BYTES = 500


class Fate(IntEnum):
    """A row's fate is the greatest of its elements'."""

    SKIPPED = 0
    LOADED = 1
    WAITING = 2
    REJECTED = 3
    NOT_ASKED = 4  # In a reload, a row that this mapping had not rejected.


def fates(mappings: int, rows: int, outcome: Outcome, failed: pa.Table, asked: pa.Table | None) -> np.ndarray:
    """For each mapping, how many rows met each Fate."""
    fate = np.full((mappings, rows), Fate.SKIPPED if asked is None else Fate.NOT_ASKED, np.int8)
    waiting = [batch.table for batch in outcome.waiting]
    for value, tables in enumerate(([] if asked is None else [asked], outcome.applied, waiting, [failed])):
        for table in tables:
            fate[numbers(table, MAPPING), numbers(table, ROW)] = value
    return np.array([np.bincount(each, minlength=len(Fate)) for each in fate])


def account(reports: Sequence[MappingReport], split: str, mapped: Mapped, counts: np.ndarray, failed: pa.Table) -> None:
    for index, (report, count) in enumerate(zip(reports, counts.tolist(), strict=True)):
        report.read += sum(count[: Fate.NOT_ASKED])
        report.skipped += count[Fate.SKIPPED]
        report.waiting += count[Fate.WAITING]
        report.rejected += count[Fate.REJECTED]
        describe_failures(report, split, mapped.chunk, failed.filter(pc.equal(failed[MAPPING], index)))
    for batch in mapped.batches:
        reports[batch.mapping].types |= {name: str(of) for name, of in batch.label.types.items()}
    for report, binding in zip(reports, mapped.bindings, strict=False):
        report.lineage |= binding.lineage


def describe_failures(report: MappingReport, split: str, chunk: Chunk, failed: pa.Table) -> None:
    """Add to the report's causes, and to its sample while that has room."""
    report.causes.update({each["values"]: each["counts"] for each in failed["cause"].value_counts().to_pylist()})
    sample = failed.sort_by(ROW).slice(0, SAMPLE_SIZE - len(report.sample))
    if len(sample):
        for row, text in zip(sample.to_pylist(), chunk.texts(numbers(sample, ROW)).to_pylist(), strict=True):
            shown = text[:_SHOWN_BYTES].decode(errors="backslashreplace")
            line = int(chunk.lines[row[ROW]])
            report.sample.append(Rejected(split, line, row["column"], row["cause"], row["reason"], shown))
