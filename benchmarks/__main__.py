"""python -m benchmarks"""

import os
import platform
import tempfile
from datetime import date
from pathlib import Path

import click

from benchmarks.contenders import CONTENDERS
from benchmarks.goals import ROWS
from benchmarks.measuring import measure, medians, size_of, workload_of
from benchmarks.page import Result, publish, table
from tests.servers.install import cache

_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="Of the data: 0.01 is a hundredth.")
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True, help="Runs of each contender.")
@click.option("--docs", type=_FOLDER, default=Path(__file__).parents[1] / "docs", help="Where the page is written.")
@click.option("--data", type=_FOLDER, help="Where generated files are kept.  [default: the servers' cache]")
def main(rows: tuple[str, ...], scale: float, repeats: int, docs: Path, data: Path | None) -> None:
    """Measure these ROWS of the table, or all, and update them in benchmarks.md."""
    data = data or cache() / "benchmarks"
    conditions = f"{_machine()}, {date.today()}, {f'medians of {repeats} runs' if repeats > 1 else 'one run'}."
    os.environ.setdefault("GRAPH_ASSETS_SERVER_HEAP", "4g")
    os.environ.pop("DAGSTER_HOME", None)
    results = {}
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRAPH_ASSETS_HOME"] = home
        try:
            smallest = CONTENDERS["smallest"]
            measure(smallest, workload_of(smallest, scale, data))  # Creates the Dagster instance that all runs share.
            # Each server's rows are published as they finish, so that a later fault does not lose them.
            for group in _by_server(rows or tuple(ROWS)):
                names = dict.fromkeys(
                    name for row in group for name in (ROWS[row].ours, ROWS[row].peer, ROWS[row].less) if name
                )
                usages = medians(list(names), repeats, scale, data)
                for row in group:
                    ours, peer = ROWS[row].ours, ROWS[row].peer
                    start = usages.get(ROWS[row].less or "")
                    size = size_of(CONTENDERS[ours], scale, data)
                    results[row] = Result(usages[ours].less(start), usages[peer].less(start), size, conditions)
                publish(docs, results)
        except RuntimeError as error:
            raise click.ClickException(str(error)) from error
    click.echo(table(results))


def _by_server(rows: tuple[str, ...]) -> list[list[str]]:
    groups: dict[type | None, list[str]] = {}
    for row in dict.fromkeys(rows):
        groups.setdefault(CONTENDERS[ROWS[row].ours].server, []).append(row)
    return list(groups.values())


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    processor = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{cores} cores of {processor or platform.machine()}, Python {platform.python_version()}"


main()
