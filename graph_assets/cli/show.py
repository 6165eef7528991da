"""graph-assets show"""

from pathlib import Path

import click

from graph_assets.cli.options import chosen_target, target_option


@click.command()
@target_option
@click.option("--out", type=click.Path(path_type=Path), help="The page's file. Default: graph.html in the home folder.")
@click.option(
    "--vertex",
    "vertices",
    nargs=2,
    multiple=True,
    metavar="LABEL KEY",
    help="Start from this vertex. Put a bar between the parts of a key. Repeatable.",
)
@click.option("--search", metavar="WORDS", help="Start from the vertices that have all these words in their values.")
@click.option("--hops", type=click.IntRange(0), help="How many edges to follow from there.  [default: 1]")
@click.option(
    "--sample",
    type=click.IntRange(1, 50_000),
    help="The most vertices to include.  [default: a whole graph of up to 50,000, or else 5,000]",
)
@click.option("--open", "launch", is_flag=True, help="Open the page in a browser.")
def show(
    target: str | None,
    out: Path | None,
    vertices: tuple[tuple[str, str], ...],
    search: str | None,
    hops: int | None,
    sample: int | None,
    launch: bool,
) -> None:
    """Write an HTML page on which to search and explore the graph."""
    if hops is not None and not vertices and search is None:
        raise click.UsageError("--hops needs --vertex or --search.")
    from graph_assets.environment import home
    from graph_assets.exports.files import write_document
    from graph_assets.exports.page import PageOptions, page

    chosen, out = chosen_target(target), out or home() / "graph.html"
    scope = PageOptions(sample, vertices, search, 1 if hops is None else hops)
    with chosen.open(create=False) as graph:
        write_document([page(graph, chosen.name, scope).encode()], out)
    click.echo(f"Wrote {out.absolute().as_uri()}", err=True)
    if launch:
        click.launch(out.absolute().as_uri())
