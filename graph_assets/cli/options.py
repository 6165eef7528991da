"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graph_assets.cli.loader_flags import LoaderFlags, loader_flags

if TYPE_CHECKING:
    from graph_assets.pipeline import Pipeline
    from graph_assets.targets.base import Target

_Command = Callable[..., None]

target_option = click.option(
    "--target",
    metavar="URL",
    help="A server's URL, or an embedded graph's folder. Default: $GRAPH_ASSETS_TARGET, else the home graph.",
)


def chosen_target(url: str | None) -> "Target":
    """The graph of a command that has no mapping."""
    from graph_assets.pipeline.pipeline import default_address
    from graph_assets.targets import target_at

    return target_at(url or default_address())


def mapping_options(command: _Command) -> _Command:
    """The mapping, the graph, and HugeGraph-Loader's flags. Pass them all on to `chosen_job`."""
    path = click.Path(path_type=Path)
    options = (
        click.option("-f", "--file", type=path, required=True, help="A mapping file, or a pipeline.yaml."),
        click.option("-s", "--schema", type=path, help="A schema.groovy to apply first."),
        target_option,
        loader_flags,
    )
    for option in reversed(options):
        command = option(command)
    return command


def chosen_job(
    file: Path, schema: Path | None, target: str | None, **given: Any
) -> tuple["Pipeline", "Target", LoaderFlags]:
    """The pipeline, target and flags that the arguments of `mapping_options` name."""
    from graph_assets.pipeline import read_pipeline
    from graph_assets.plan.plan import Address
    from graph_assets.targets import target_at

    flags = LoaderFlags(**given)
    pipeline = read_pipeline(file, schema, flags.parameters)
    plan = flags.adjust(pipeline.plan)
    pipeline = replace(pipeline, plan=replace(plan, warnings=(*plan.warnings, *flags.warnings)))
    return pipeline, target_at(flags.complete(pipeline.address(Address(target) if target else flags.address))), flags
