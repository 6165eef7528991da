"""Adds what became of each row of a chunk to its mappings' reports."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.report import SAMPLE_SIZE, MappingReport, Rejected
from graph_assets.tables.batch import MAPPING, ROW, numpy_column
from graph_assets.tables.ledger import Cause

_SHOWN_BYTES = 500


class Fate(IntEnum):
    """What became of a row. If its elements differ, the highest value wins."""

    SKIPPED = 0
    LOADED = 1
    WAITING = 2
    REJECTED = 3


def count_rows(
    reports: Sequence[MappingReport], rows: int, loaded: Sequence[pa.Table], waiting: pa.Table, failed: pa.Table
) -> np.ndarray:
    """Count a chunk's rows by Fate, from the PLACE of their elements. Returns how many each mapping rejected."""
    fates = np.full((len(reports), rows), Fate.SKIPPED, np.int8)
    for fate, tables in ((Fate.LOADED, loaded), (Fate.WAITING, [waiting]), (Fate.REJECTED, [failed])):
        for table in tables:
            fates[numpy_column(table, MAPPING), numpy_column(table, ROW)] = fate
    counts = np.array([np.bincount(each, minlength=len(Fate)) for each in fates])
    for report, count in zip(reports, counts.tolist(), strict=True):
        report.read += rows
        report.skipped += count[Fate.SKIPPED]
        report.waiting += count[Fate.WAITING]
        report.rejected += count[Fate.REJECTED]
    return counts[:, Fate.REJECTED]


def describe_rejects(report: MappingReport, rejects: pa.Table) -> None:
    """Add those of the REJECTS elements that are the mapping's errors to its causes, and to its sample."""
    own = pc.and_(pc.equal(rejects["mapping"], report.name), pc.not_equal(rejects["cause"], Cause.WAITING.value))
    if len(rejects := rejects.filter(own)):
        report.causes.update({each["values"]: each["counts"] for each in rejects["cause"].value_counts().to_pylist()})
        report.sample += examples(rejects.sort_by("line"), SAMPLE_SIZE - len(report.sample))


def examples(rejects: pa.Table, count: int) -> list[Rejected]:
    return [
        Rejected(row["split"], row["line"], row["column"], row["cause"], row["reason"], _shown(row["text"]))
        for row in rejects.slice(0, count).to_pylist()
    ]


def _shown(text: bytes | None) -> str:
    return (text or b"")[:_SHOWN_BYTES].decode(errors="backslashreplace")
