"""The `graph-assets` command. Commands import what is heavy inside their bodies, so that --help is quick."""

import pkgutil

import click

from graph_assets.errors import ConfigError, GraphAssetsError

# Each is the function of that name in the module of that name.
_COMMANDS = (
    "load",
    "plan",
    "rejects",
    "query",
    "trace",
    "show",
    "export",
    "copy",
    "drop",
    "infer",
    "convert",
    "init",
    "ui",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"{__name__}.{cmd_name}:{cmd_name}") if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except GraphAssetsError as error:
            for problem in error.problems if isinstance(error, ConfigError) else [error]:
                click.echo(f"{click.style('error:', fg='red', bold=True)} {problem}", err=True)
            ctx.exit(2 if isinstance(error, ConfigError) else 1)


@click.group(cls=_Commands)
@click.version_option(package_name="graph-assets")
def main() -> None:
    """Keep a graph database equal to files, SQL tables, Kafka topics and other graphs, as Dagster assets."""
