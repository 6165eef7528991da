"""A mapping's counts as Dagster's metadata and asset checks."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import dagster as dg

from graph_assets.loading.ledger.rejects import ENDPOINT_CAUSES, with_cause
from graph_assets.loading.ledger.standing import Standing
from graph_assets.loading.read.accounting import examples
from graph_assets.loading.report import SAMPLE_SIZE, MappingReport, Rejected
from graph_assets.orchestration.specs import StepSpecs, table_metadata
from graph_assets.plan.schema import Kind

LIMIT, VALID, ENDPOINTS = "within_error_limits", "rows_are_valid", "endpoints_exist"
_DESCRIPTIONS = {
    LIMIT: "The load stayed within its error limits. If not, what depends on it does not run.",
    VALID: "No row stands rejected by the types, the pandera schema or the rules.",
    ENDPOINTS: "No edge stands rejected or waiting for want of its vertices.",
}
_SAMPLE_COLUMNS = {"input": "string", "line": "int", "column": "string", "reason": "string", "text": "string"}
_SAMPLE_WIDTH = 300


def check_specs(step: StepSpecs) -> list[dg.AssetCheckSpec]:
    names = (LIMIT, VALID, ENDPOINTS) if step.step.kind is Kind.EDGE else (LIMIT, VALID)
    return [
        dg.AssetCheckSpec(name, asset=key, description=_DESCRIPTIONS[name], blocking=name == LIMIT)
        for key in step.keys
        for name in names
    ]


def counts(report: MappingReport) -> dict[str, Any]:
    """What this run did."""
    names = ("read", "loaded", "skipped", "rejected", "written", "removed")
    metadata: dict[str, Any] = {name: getattr(report, name) for name in names}
    if report.kind == Kind.EDGE:
        metadata["waiting"] = report.waiting
    return {**metadata, "rows_per_second": round(report.rate), **_sample(report.sample)}


def materialized(
    report: MappingReport, standing: Standing, origin: dg.AssetKey | None, graph: str, *, partition: bool
) -> dict[str, Any]:
    return {
        **counts(report),
        **({"still_waiting": standing.waiting} if standing.waiting else {}),
        **table_metadata(report.types, report.lineage, origin),
        "dagster/row_count": standing.elements,
        **({"dagster/partition_row_count": standing.own_elements} if partition else {}),
        "graph": dg.MetadataValue.text(graph),
    }


def warning_checks(key: dg.AssetKey, report: MappingReport, standing: Standing) -> Iterator[dg.AssetCheckResult]:
    """The warnings speak of the graph as it stands, so a run with nothing new to read does not clear them."""
    for name in (VALID, ENDPOINTS) if report.kind == Kind.EDGE else (VALID,):
        rejects = standing.examples.filter(with_cause(standing.examples, *ENDPOINT_CAUSES) == (name == ENDPOINTS))
        causes = Counter({cause: standing.causes[cause] for cause in rejects["cause"].unique().to_pylist()})
        rows = examples(rejects, SAMPLE_SIZE)
        yield dg.AssetCheckResult(
            asset_key=key,
            check_name=name,
            passed=not causes.total(),
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"failures": causes.total(), **causes, **_sample(rows)},
        )


def within_limits(key: dg.AssetKey, report: MappingReport) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(asset_key=key, check_name=LIMIT, passed=True, metadata={"rejected": report.rejected})


def limit_reached(key: dg.AssetKey, report: MappingReport | None, why: str) -> dg.AssetCheckResult:
    metadata = {"reason": dg.MetadataValue.text(why), **(counts(report) if report else {})}
    return dg.AssetCheckResult(asset_key=key, check_name=LIMIT, passed=False, metadata=metadata)


def _sample(rows: list[Rejected]) -> dict[str, dg.TableMetadataValue]:
    """A table and not Markdown, so that the rows' text stays text."""
    if not rows:
        return {}
    cells = ((row.split, row.line, row.column or "", row.reason, row.text[:_SAMPLE_WIDTH]) for row in rows)
    records = [dg.TableRecord(dict(zip(_SAMPLE_COLUMNS, map(_storable, each), strict=True))) for each in cells]
    schema = dg.TableSchema([dg.TableColumn(*each) for each in _SAMPLE_COLUMNS.items()])
    return {"rejected_rows": dg.MetadataValue.table(records, schema)}


def _storable(cell: Any) -> Any:
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell
