"""graph-assets trace"""

import click

from graph_assets.cli.options import chosen_target, target_option
from graph_assets.errors import LoadError


@click.command(context_settings={"ignore_unknown_options": True})  # A key may be a negative number.
@click.argument("label")
@click.argument("key", nargs=-1, required=True)
@target_option
def trace(label: str, key: tuple[str, ...], target: str | None) -> None:
    """List the rows behind an element, in the order in which they apply.

    KEY is a vertex's key, with one argument for each part. For an edge it is the source's key and the target's,
    or the edge's own.
    """
    from graph_assets.cli.display import Screen
    from graph_assets.loading import tracing

    place = chosen_target(target)
    with place.open(create=False) as graph:
        traces = tracing.trace(graph, label, key)
    if not traces:
        raise LoadError(f"the graph has no {label} with the key {', '.join(key)}")
    screen = Screen(stderr=False)
    for each in traces:
        if each.predates:
            screen.say("It was in the graph before these rows." if each.origins else "No row that we know of wrote it.")
        for origin in each.origins:
            earlier = f", and {origin.rows - 1:,} earlier rows" if origin.rows > 1 else ""
            screen.say(f"{origin.split}:{origin.line}{earlier}", "bold")
            screen.say(f"  {'as an endpoint, ' * origin.implied}by {origin.mapping} of {origin.pipeline}")
            screen.say(f"  in run {origin.run}, {origin.time:%Y-%m-%d %H:%M:%S} UTC")
            if origin.rejected:
                screen.say(f"  rejected: {origin.rejected}", "yellow")
