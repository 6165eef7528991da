"""graph-assets load"""

import os
from pathlib import Path
from typing import Any

import click

from graph_assets.cli.options import chosen_job, mapping_options
from graph_assets.startup import importing


@click.command(context_settings={"help_option_names": ["--help", "-help"]})
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the counts to this JSON file.")
@mapping_options
def load(report: Path | None, **given: Any) -> None:
    """Bring a graph up to date with a pipeline.yaml, or a HugeGraph-Loader, Ultipa or DataX file."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # A load has no use for numpy's threads, which spin at first.
    with importing():
        pipeline, target, flags = chosen_job(**given)
        from graph_assets.cli.running import execute

    execute(pipeline, target, flags.options, report, progress=flags.print_progress)
