"""graph-assets rejects"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graph_assets.cli.options import chosen_job, chosen_target, target_option

if TYPE_CHECKING:
    import pyarrow as pa

_GROUPED_BY = ["pipeline", "mapping", "cause", "column"]
_SHOWN_CHARACTERS = 200


@click.command()
@click.option("-f", "--file", type=click.Path(path_type=Path), help="Only this mapping's; updates its failure files.")
@target_option
@click.option("-p", "--params", multiple=True, help="A DataX job's parameters, as for load.")
@click.option("--examples", type=click.IntRange(0), default=3, show_default=True, help="Rows to show for each cause.")
@click.option("--json", "as_json", is_flag=True, help="Print every reject as JSON Lines.")
def rejects(file: Path | None, target: str | None, params: tuple[str, ...], examples: int, as_json: bool) -> None:
    """Show the rejected rows, grouped by cause."""
    from graph_assets.loading.ledger.entries import read_entries
    from graph_assets.loading.ledger.rejects import in_order, with_cause
    from graph_assets.tables.elements import mask
    from graph_assets.tables.ledger import REJECTS, Cause

    paths: list[Path] = []
    if file:
        found, paths = _of_mapping(file, target, params)
    else:
        with chosen_target(target).open(create=False) as graph:
            found = read_entries(graph, REJECTS)
    given_up = with_cause(found, Cause.UNTRIED) & mask(found["text"].is_null())
    found = in_order(found.filter(~with_cause(found, Cause.WAITING) & ~given_up))
    if as_json:
        for row in found.select([*_GROUPED_BY, "split", "line", "element", "stage", "reason", "text"]).to_pylist():
            click.echo(json.dumps(row | {"text": _text(row)}, ensure_ascii=False))
    else:
        _print_groups(found, examples, paths)


def _of_mapping(file: Path, url: str | None, params: tuple[str, ...]) -> tuple["pa.Table", list[Path]]:
    """The mapping's rejects, and its failure files, which are brought up to date unless they hold edits."""
    import pyarrow as pa

    from graph_assets.loading.failures.files import FailureFile
    from graph_assets.loading.ledger.entries import read_entries
    from graph_assets.loading.workspace import ledger_of
    from graph_assets.tables.elements import arrow_schema
    from graph_assets.tables.ledger import REJECTS

    pipeline, target, _ = chosen_job(file, None, url, params=params)
    plan, tables, paths = pipeline.plan, [arrow_schema(REJECTS).empty_table()], []
    for struct in plan.structs:
        store = ledger_of(plan, struct, target)
        failures = FailureFile(plan, struct, store.name)
        with store.open(create=False) as graph:
            tables.append(read_entries(graph, REJECTS, pipeline=plan.name, struct=struct.id))
            if failures.edited or failures.publish(graph):
                paths.append(failures.path)
    return pa.concat_tables(tables), paths


def _print_groups(found: "pa.Table", examples: int, paths: list[Path]) -> None:
    import numpy as np

    from graph_assets.cli.display import Screen
    from graph_assets.tables import groups

    screen = Screen(stderr=False)
    if not len(found):
        screen.say("No rejected rows.")
        return
    codes, count = groups.number(found.select(_GROUPED_BY).columns)
    sizes = np.bincount(codes, minlength=count)
    for code in np.argsort(-sizes, kind="stable"):
        rows = found.take(np.flatnonzero(codes == code)[: max(examples, 1)]).to_pylist()
        first = rows[0]
        column = f" in column {first['column']}" if first["column"] else ""
        cause = first["cause"].replace("_", " ")
        screen.say(f"{sizes[code]:,} x {cause}{column} ({first['mapping']} of {first['pipeline']})", "bold")
        for row in rows[:examples]:
            screen.say(f"  {row['split']}:{row['line']}: {row['reason']}")
            screen.say(f"    {_text(row)[:_SHOWN_CHARACTERS]}", "dim")
    where = ", ".join(map(str, paths)) or "the mapping's failure files"
    screen.say(f"Repair the rows in {where}, then load with --failure-mode true.")


def _text(row: dict[str, Any]) -> str:
    return (row["text"] or b"").decode(errors="backslashreplace")
