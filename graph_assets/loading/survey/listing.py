"""The splits that a run reads of an input, and what it can tell of the others."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from graph_assets.loading.context import Context
from graph_assets.plan.inputs import window_name
from graph_assets.plan.plan import Struct
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope, Source, Split


@dataclass(frozen=True)
class Listing:
    """The splits to read, and what exists beyond them."""

    splits: Sequence[Split]
    present: Collection[str] | None  # All the input's files or tables. None: the run cannot tell what is gone.
    windows: Collection[str] = ()  # The time partitions that it is confined to.


@contextmanager
def opened(context: Context, struct: Struct, scope: Scope) -> Iterator[tuple[Source, Callable[[], Listing]]]:
    """The struct's source, and a function that lists its splits. Repairs need only the first."""
    present = None
    if scope.splits is not None and not scope.shard:
        with source_for(struct.input, replace(scope, splits=None)) as source:
            present = _names_and_parents(source.splits())
        # A sensor also names the files that it saw vanish.
        scope = replace(scope, splits=tuple(name for name in scope.splits if name in present))

    def listing() -> Listing:
        splits, windows = source.splits(), [window_name(start) for start, _ in scope.windows]
        if context.options.file_range:
            return Listing(_within_range(context, struct, splits), None)
        return Listing(
            splits, None if scope.shard else _names_and_parents(splits) if present is None else present, windows
        )

    with source_for(struct.input, scope) as source:
        yield source, listing


def _names_and_parents(splits: Sequence[Split]) -> set[str]:
    return {name for each in splits for name in (each.name, each.parent) if name}


def _within_range(context: Context, struct: Struct, splits: list[Split]) -> list[Split]:
    before, structs = 0, context.plan.structs
    for earlier in structs[: [each.id for each in structs].index(struct.id)]:
        with source_for(earlier.input) as other:
            before += len(other.splits())
    start, stop = context.options.file_range or (0, None)
    return splits[max(0, start - before) : None if stop is None else max(0, stop - before)]
