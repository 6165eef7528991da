"""graph-assets drop"""

import click

from graph_assets.cli.options import chosen_target, target_option
from graph_assets.errors import ConfigError, Problem


@click.command()
@target_option
@click.option("--yes", is_flag=True, help="Confirm. There is no way back.")
def drop(target: str | None, yes: bool) -> None:
    """Remove all of a graph's data, schema and progress, also what others wrote."""
    graph = chosen_target(target)
    if not yes:
        raise ConfigError(
            Problem("", f"this would remove everything in {graph.name}, also what others wrote", "Add --yes to do so.")
        )

    from graph_assets.loading import workspace

    workspace.drop(graph)
    click.echo(f"Dropped {graph.name}", err=True)
