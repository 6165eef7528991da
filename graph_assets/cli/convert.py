"""graph-assets convert"""

import json
import logging
from pathlib import Path

import click

from graph_assets.errors import ConfigError, Problem

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("mapping", type=_PATH)
@click.option("--to", type=click.Choice(["native", "v2"]), default="v2", show_default=True, help="The form to write.")
@click.option("-o", "--output", type=_PATH, help="Default, beside MAPPING: pipeline.yaml, or MAPPING-v2.json.")
@click.option("-s", "--schema", type=_PATH, help="The schema.groovy. Default: the only one beside MAPPING.")
@click.option("-p", "--params", multiple=True, help="A DataX job's parameters, as for load.")
@click.option("--compare/--no-compare", default=True, help="Load both forms into scratch graphs first. On by default.")
@click.option("--force", is_flag=True, help="Overwrite the output if it exists.")
def convert(
    mapping: Path,
    to: str,
    output: Path | None,
    schema: Path | None,
    params: tuple[str, ...],
    compare: bool,
    force: bool,
) -> None:
    """Rewrite a HugeGraph-Loader, Ultipa or DataX mapping as a native one, or a version 1 struct.json as version 2."""
    if to == "v2":
        _to_v2(mapping, output or mapping.with_name(f"{mapping.stem}-v2.json"), force)
        return
    output = output or (mapping if mapping.is_dir() else mapping.parent)
    output = output / "pipeline.yaml" if output.is_dir() or not output.suffix else output
    if output.exists() and not force:
        raise ConfigError(Problem(str(output), "exists already", "Give another place with -o, or add --force."))
    _to_native(mapping, output, schema, params, compare)


def _to_v2(mapping: Path, output: Path, force: bool) -> None:
    from graph_assets.dialects import read_text
    from graph_assets.dialects.hugegraph.document import Document

    document = Document(read_text(mapping), str(mapping))
    if document.version != "1.0":
        raise ConfigError(Problem(str(mapping), "is in version 2 already", "For a pipeline.yaml, add --to native."))
    _write(output, json.dumps(document.as_v2(), indent=2, ensure_ascii=False) + "\n", force=force)
    for warning in document.warnings:
        click.echo(f"warning: {warning}", err=True)
    click.echo(f"Wrote {output}", err=True)


def _to_native(mapping: Path, output: Path, schema: Path | None, params: tuple[str, ...], compare: bool) -> None:
    from graph_assets.cli.loader_flags import LoaderFlags
    from graph_assets.convert import to_native
    from graph_assets.pipeline import read_pipeline

    pipeline = read_pipeline(mapping, schema, LoaderFlags(params=params).parameters)
    if any(each.vertices or each.edges for each in pipeline.structs.values()):
        raise ConfigError(Problem(str(mapping), "is native already"))
    logging.getLogger("graph_assets").addHandler(logging.NullHandler())  # The scratch loads' warnings are no news.
    conversion = to_native(pipeline, output.parent.resolve(), compare=compare)
    _write(output, conversion.text, force=True)
    for note in conversion.notes:
        click.echo(f"{click.style('check:', fg='yellow', bold=True)} {note}", err=True)
    count = conversion.compared or 0
    same = f"On the present data it gives the same graph, with {count:,} element{'s' * (count != 1)}."
    click.echo(f"Wrote {output}. {'The two were not compared.' if conversion.compared is None else same}", err=True)
    click.echo("It is a new pipeline: before you load it into the same graph, `drop -f` the old one.", err=True)


def _write(output: Path, text: str, *, force: bool) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        fix = "Add --force to overwrite it." if isinstance(error, FileExistsError) else ""
        raise ConfigError(Problem(str(output), f"cannot be written: {error.strerror}", fix)) from error
