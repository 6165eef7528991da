"""A step's result as Dagster's materializations, metadata and asset checks."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import dagster as dg

from graph_assets.errors import GraphAssetsError, LimitReached, LoadError, Undecided
from graph_assets.loading.ledger.rejects import ENDPOINT_CAUSES
from graph_assets.loading.report import SAMPLE_SIZE, MappingReport, MappingTotals, Rejected, StepResult
from graph_assets.orchestration.partitions import Context
from graph_assets.orchestration.session import session_of
from graph_assets.orchestration.specs import StepSpecs, table_metadata
from graph_assets.plan.schema import Kind

LIMIT_TAG = "graph-assets/limit_reached"  # On a run that an error limit stopped. Running it again would pass the limit.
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


def events(context: Context, step: StepSpecs, result: StepResult) -> Iterator[Any]:
    """The step's materializations and check results. Raises dg.Failure if the step failed."""
    _log_warnings(context, result)
    if result.error:
        yield from _failed_checks(context, step, result)
        raise failure(result.error)
    for (mapping, spec), totals in zip(step.pairs, result.totals, strict=True):
        key, name = spec.key, step.step.name_of(mapping)
        report = result.reports.get(name) or MappingReport(name, mapping.kind, mapping.label)
        loaded, checks = key in context.selected_asset_keys, list(_warning_checks(key, report, totals))
        if loaded:  # Only a load can tell whether it stays within the limits.
            counted = {"rejected": report.rejected}
            checks.append(dg.AssetCheckResult(asset_key=key, check_name=LIMIT, passed=True, metadata=counted))
        checks = [each for each in checks if _is_selected(context, key, each.check_name or "")]
        if loaded:
            metadata = _materialized(report, totals, step.origin, result.graph)
            version = dg.DataVersion(str(totals.changed))
            yield dg.MaterializeResult(asset_key=key, metadata=metadata, check_results=checks, data_version=version)
        else:
            yield from checks


def observations(context: Context, step: StepSpecs, result: StepResult) -> Iterator[dg.AssetObservation]:
    """In place of `events`, for a dry run."""
    _log_warnings(context, result)
    if result.error:
        raise failure(result.error)
    for mapping, spec in step.pairs:
        if report := result.reports.get(step.step.name_of(mapping)):
            yield dg.AssetObservation(spec.key, "A dry run", metadata=_counts(report))


def failure(error: GraphAssetsError) -> dg.Failure:
    return dg.Failure(str(error), allow_retries=isinstance(error, LoadError) and not isinstance(error, LimitReached))


def _log_warnings(context: Context, result: StepResult) -> None:
    logged = session_of(context).logged
    for warning in [each for each in result.warnings if each not in logged]:
        logged.add(warning)
        context.log.warning("%s", warning)


def _is_selected(context: Context, key: dg.AssetKey, check: str) -> bool:
    return dg.AssetCheckKey(key, check) in context.selected_asset_check_keys


def _failed_checks(context: Context, step: StepSpecs, result: StepResult) -> Iterator[dg.AssetCheckResult]:
    """The failed limit checks, each as its own event: inside a MaterializeResult it would record a materialization."""
    if not isinstance(result.error, LimitReached):
        return
    if not isinstance(result.error, Undecided):  # A retry of that stops at the same place, so it is harmless.
        context.instance.add_run_tags(context.run.run_id, {LIMIT_TAG: "true"})
    for mapping, spec in step.pairs:
        if _is_selected(context, spec.key, LIMIT):
            report = result.reports.get(step.step.name_of(mapping))
            metadata = {"reason": dg.MetadataValue.text(str(result.error)), **(_counts(report) if report else {})}
            yield dg.AssetCheckResult(asset_key=spec.key, check_name=LIMIT, passed=False, metadata=metadata)


def _counts(report: MappingReport) -> dict[str, Any]:
    """What this run did."""
    names = ("read", "loaded", "skipped", "rejected", "written", "removed")
    metadata: dict[str, Any] = {name: getattr(report, name) for name in names}
    if report.kind == Kind.EDGE:
        metadata["waiting"] = report.waiting
    return {**metadata, "rows_per_second": round(report.rate), **_sample(report.sample)}


def _materialized(
    report: MappingReport, totals: MappingTotals, origin: dg.AssetKey | None, graph: str
) -> dict[str, Any]:
    return {
        **_counts(report),
        **({"still_waiting": totals.waiting} if totals.waiting else {}),
        **table_metadata(report.types, report.lineage, origin),
        "dagster/row_count": totals.elements,
        **({} if totals.partition_elements is None else {"dagster/partition_row_count": totals.partition_elements}),
        "graph": dg.MetadataValue.text(graph),
    }


def _warning_checks(key: dg.AssetKey, report: MappingReport, totals: MappingTotals) -> Iterator[dg.AssetCheckResult]:
    """The non-blocking checks. They cover all stored rejects, so a run with nothing new does not clear them."""
    for name in (VALID, ENDPOINTS) if report.kind == Kind.EDGE else (VALID,):
        rows = [each for each in totals.examples if (each.cause in ENDPOINT_CAUSES) == (name == ENDPOINTS)]
        causes = Counter({each.cause: totals.causes[each.cause] for each in rows})
        yield dg.AssetCheckResult(
            asset_key=key,
            check_name=name,
            passed=not causes.total(),
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"failures": causes.total(), **causes, **_sample(rows[:SAMPLE_SIZE])},
        )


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
