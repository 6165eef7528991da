"""graph-assets drop"""

from pathlib import Path

import click

from graph_assets.cli.options import chosen_job, chosen_target, target_option
from graph_assets.errors import ConfigError, Problem, did_you_mean


@click.command()
@target_option
@click.option("-f", "--file", type=click.Path(path_type=Path), help="Take back only this pipeline's part.")
@click.option("--struct", metavar="ID", help="With -f: only this struct's, even if the mapping no longer has it.")
@click.option("-p", "--params", multiple=True, help="A DataX job's parameters, as for load.")
@click.option("--yes", is_flag=True, help="Confirm. There is no way back.")
def drop(target: str | None, file: Path | None, struct: str | None, params: tuple[str, ...], yes: bool) -> None:
    """Remove one pipeline's part of a graph or, without -f, all of its data and schema, also what others wrote."""
    if file:
        _take_back(file, target, struct, params, yes=yes)
        return
    if struct:
        raise ConfigError(Problem("--struct", "needs -f, to say whose struct it is"))
    graph = chosen_target(target)
    if not yes:
        fix = "Add --yes to do so. With -f MAPPING, only that pipeline's part goes."
        raise ConfigError(Problem("", f"this would remove everything in {graph.name}, also what others wrote", fix))

    from graph_assets.loading import workspace

    workspace.drop(graph)
    click.echo(f"Dropped {graph.name}", err=True)


def _take_back(file: Path, url: str | None, struct: str | None, params: tuple[str, ...], *, yes: bool) -> None:
    pipeline, target, _ = chosen_job(file, None, url, params=params)
    part = f"the struct {struct} of {pipeline.plan.name}" if struct else pipeline.plan.name
    if not yes:
        raise ConfigError(
            Problem("", f"this would take back all that {part} gave to {target.name}", "Add --yes to do so.")
        )

    from graph_assets.cli.display import Screen, Warnings
    from graph_assets.cli.running import logging_to
    from graph_assets.loading.run import Run

    run, screen, ids = Run(pipeline.plan, target), Screen(stderr=True), [each.id for each in pipeline.plan.structs]
    with logging_to(Warnings(screen)):
        found = run.take_back(struct)
    if not found and struct and struct not in ids:
        raise ConfigError(
            Problem("--struct", f"neither the mapping nor the graph has {part}", did_you_mean(struct, ids))
        )
    removed, written = (run.report.total(each) for each in ("removed", "written"))
    screen.say(f"Took {part} back from {target.name}: {removed:,} elements removed, {written:,} changed")
