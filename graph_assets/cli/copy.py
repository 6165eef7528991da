"""graph-assets copy"""

import hashlib
from pathlib import Path

import click

from graph_assets.cli.options import chosen_target, target_option
from graph_assets.environment import home
from graph_assets.errors import ConfigError, Problem


@click.command()
@click.option("--from", "source", required=True, metavar="URL", help="The graph to read: a URL or a folder.")
@target_option
@click.option("--incremental-mode", type=bool, default=False, help="Go on where a copy stopped.")
@click.option("--failure-mode", type=bool, default=False, help="Apply only the elements that were rejected.")
@click.option("--dry-run", type=bool, default=False, help="Write nothing.")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the counts to this JSON file.")
def copy(
    source: str, target: str | None, incremental_mode: bool, failure_mode: bool, dry_run: bool, report: Path | None
) -> None:
    """Copy a whole graph, with its schema and keys, into another."""
    from graph_assets.cli.running import execute
    from graph_assets.loading.options import Mode, RunOptions
    from graph_assets.pipeline import Pipeline
    from graph_assets.plan.mapping import MissingEndpoint
    from graph_assets.plan.plan import Address, Plan
    from graph_assets.sources.graphs.copying import copy_of
    from graph_assets.sources.graphs.servers import graph_at

    if incremental_mode and failure_mode:
        raise ConfigError(Problem("--failure-mode", "cannot be combined with --incremental-mode"))
    origin, destination = graph_at(Address(source)), chosen_target(target)
    if origin.name == destination.name:
        raise ConfigError(Problem("--from", f"{origin.name} is also the target"))
    with origin.open(create=False) as graph:
        if not graph.schema().labels:
            raise ConfigError(Problem("--from", f"{origin.name} holds no graph"))
    with destination.open(create=False) as graph:
        missing = MissingEndpoint.KEEP if graph.capabilities.keeps_dangling else MissingEndpoint.REJECT
    structs, schema = copy_of("copy", Address(source), missing=missing)
    name = f"copy-{hashlib.sha256(origin.name.encode()).hexdigest()[:8]}"  # Each source has its own progress.
    mode = Mode.INCREMENTAL if incremental_mode else Mode.FAILURES if failure_mode else Mode.ON_TOP
    execute(Pipeline(Plan(name, structs, home() / name, schema)), destination, RunOptions(mode, dry_run), report)
