"""graph-assets infer"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from graph_assets.infer.model import Element


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is no text encoding. Try utf-8, utf-16, cp1252 or gb18030.") from None
    return name


@click.command()
@click.argument("data")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The pipeline's folder.")
@click.option("--encoding", default="utf-8", show_default=True, callback=_encoding, help="Of the text files.")
@click.option("--schema", metavar="NAME", help="The database's schema. Default: that of the connection.")
@click.option("--force", is_flag=True, help="Replace the pipeline.yaml that is there.")
def infer(data: str, out: Path, encoding: str, schema: str | None, force: bool) -> None:
    """Write a pipeline.yaml for DATA: a file, a folder, or a SQL database's URL."""
    from graph_assets import infer as inference

    guess = inference.infer(data, out, encoding, schema=schema, overwrite=force)
    for element in sorted((each for each in guess.elements if not each.spare), key=lambda each: bool(each.ends)):
        click.echo(_description(element))
    if guess.notes:
        click.echo()
    for check in guess.checks:
        click.echo(f"{click.style('check:', fg='yellow', bold=True)} {check}")
    click.echo(f"\nWrote {out / inference.FILE}. To load it:")
    click.echo(f"  graph-assets load -f {shlex.quote(str(out / inference.FILE))}")


def _description(element: "Element") -> str:
    from graph_assets.pipeline.writing import type_name

    ends = " -> ".join(f"{' or '.join(end.labels)} ({', '.join(end.columns)})" for end in element.ends)
    key = ", ".join(element.key)
    facts = [ends, key and (f"told apart by {key}" if ends else f"key {key}"), f"from {element.table.place}"]
    label = f"by {element.label_from}" if element.label_from else element.label
    line = f"{element.kind:<6} {click.style(label, bold=True)}: {'; '.join(filter(None, facts))}"
    types = [f"{name} {type_name(element.table.columns[column])}" for column, name in element.properties.items()]
    return f"{line}\n       {click.style(', '.join(types), dim=True)}" if types else line
