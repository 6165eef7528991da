"""Which vertices the page holds: all of a small graph, a neighbourhood, or a connected sample."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.exports.text import plain_text
from graph_assets.plan.schema import Kind, Label, Scalar
from graph_assets.tables import keys
from graph_assets.tables.elements import ENDS, KEY, SOURCE_LABEL, TARGET_LABEL, as_array, mask
from graph_assets.targets.base import Graph
from graph_assets.transform.validation import ISO_FORMAT
from graph_assets.transform.values import convert

_log = logging.getLogger(__name__)
MOST_VERTICES = 50_000  # A graph with no more vertices is held whole, unless its values are too long.
SAMPLE = 5_000
_MOST_BYTES = 40_000_000

Vertex = tuple[str, str]  # Its label and its key.


@dataclass(frozen=True)
class PageOptions:
    size: int | None = None  # The most vertices to hold.
    vertices: Sequence[tuple[str, str]] = ()  # To start from: each a label, and a key as a user writes it.
    search: str | None = None  # Start from the vertices that have all these words.
    hops: int = 1


class GraphCounts:
    """The counts of the whole graph."""

    def __init__(self, graph: Graph) -> None:
        self.counts: Counter[Label] = Counter()
        self.links: dict[Label, Counter[tuple[str, str]]] = defaultdict(Counter)  # By the endpoints' labels.
        self.nbytes = 0
        for label in graph.schema().labels:
            for table in graph.scan(label):
                self.counts[label] += len(table)
                self.nbytes += table.select(list(label.types)).nbytes
                if label.kind is Kind.EDGE:
                    for row in table.group_by([SOURCE_LABEL, TARGET_LABEL]).aggregate([([], "count_all")]).to_pylist():
                        self.links[label][row[SOURCE_LABEL] or "", row[TARGET_LABEL] or ""] += row["count_all"]


class Vertices:
    """Distinct vertices, numbered in the order given."""

    def __init__(self, vertices: Iterable[Vertex]) -> None:
        self.listed = list(dict.fromkeys(vertices))
        places = defaultdict(list)
        for place, (name, _) in enumerate(self.listed):
            places[name].append(place)
        self._places = {name: np.array([*each, -1]) for name, each in places.items()}
        self._keys = {name: pa.array([self.listed[at][1] for at in each], pa.string()) for name, each in places.items()}

    def __len__(self) -> int:
        return len(self.listed)

    def number(self, name: str, texts: pa.ChunkedArray) -> np.ndarray:
        """The number of the vertex with this label and each key, or -1."""
        if name not in self._keys:
            return np.full(len(texts), -1)
        return self._places[name][pc.index_in(texts, self._keys[name]).fill_null(-1).to_numpy()]

    def number_ends(self, edges: pa.Table) -> np.ndarray:
        """A row for the sources, and one for the targets."""
        numbers = np.full((2, len(edges)), -1)
        for row, (label_column, key_column) in zip(numbers, ENDS, strict=True):
            names = edges[label_column].fill_null("")
            for name in self._keys.keys() & set(names.unique().to_pylist()):
                np.copyto(row, self.number(name, edges[key_column]), where=mask(pc.equal(names, name)))
        return numbers


def choose(graph: Graph, totals: GraphCounts, options: PageOptions) -> tuple[list[Vertex], list[Vertex]]:
    """The vertices to hold, and those to start from. Some may be endpoints that the graph lacks."""
    schema, size = graph.schema(), options.size or SAMPLE
    if options.vertices or options.search is not None:
        starts = [_named(graph, *each) for each in options.vertices]
        if options.search is not None:
            starts += _matching(graph, options.search, size)
        return _expanded(graph, starts, starts, options.hops, size), starts
    labels = sorted(schema.of_kind(Kind.VERTEX), key=totals.counts.__getitem__)
    total = sum(totals.counts[each] for each in labels)
    if total <= size or (options.size is None and total <= MOST_VERTICES and totals.nbytes <= _MOST_BYTES):
        everything = [vertex for label in labels for vertex in _all(graph, label)]
        return _expanded(graph, everything, everything, 1, options.size or MOST_VERTICES), []
    edge_labels = schema.of_kind(Kind.EDGE)
    seeds = [
        vertex
        for label in edge_labels
        for table in islice(graph.scan(label), 1)
        for end in (0, 1)
        for vertex in _ends(table[: size // (32 * len(edge_labels)) + 1], end)
    ]
    small = [label for label in labels if totals.counts[label] <= size / (2 * len(labels))]
    whole_labels = [vertex for label in small for vertex in _all(graph, label)]
    chosen = dict.fromkeys(_expanded(graph, [*whole_labels, *seeds], seeds, 2, size))
    for done, label in enumerate(labels):  # Small labels go first, so that the room they leave goes to the others.
        others = (vertex for vertex in _all(graph, label) if vertex not in chosen)
        chosen |= dict.fromkeys(islice(others, max(size - len(chosen), 0) // (len(labels) - done)))
    return list(chosen)[:size], []


def _all(graph: Graph, label: Label) -> Iterator[Vertex]:
    return ((label.name, key) for table in graph.scan(label) for key in table[KEY].to_pylist())


def _ends(edges: pa.Table, end: int) -> Iterator[Vertex]:
    return zip(*(edges[name].fill_null("").to_pylist() for name in ENDS[end]), strict=True)


def _expanded(graph: Graph, held: list[Vertex], starts: list[Vertex], hops: int, size: int) -> list[Vertex]:
    """`held`, and the neighbours of `starts`. Where not all fit, each vertex and edge label gets a share."""
    chosen, frontier = Vertices(held), Vertices(starts)
    for _ in range(hops):
        if (room := size - len(chosen)) <= 0 or not frontier:
            break
        ranks: dict[Vertex, int] = {}
        for table in (each for label in graph.schema().of_kind(Kind.EDGE) for each in graph.scan(label)):
            ends = frontier.number_ends(table)
            touching = (ends >= 0).any(axis=0)
            table, ends = table.filter(touching), ends[:, touching]
            outside = chosen.number_ends(table) < 0
            for end in (0, 1):
                rows = np.flatnonzero((ends[end] >= 0) & outside[1 - end])
                rows = rows[np.argsort(ends[end][rows], kind="stable")]
                rank = np.arange(len(rows)) - np.searchsorted(ends[end][rows], ends[end][rows])
                first = np.argsort(rank, kind="stable")[: 4 * room]  # More than fit, for some lead to the same vertex.
                for vertex, place in zip(_ends(table.take(rows[first]), 1 - end), rank[first].tolist(), strict=True):
                    ranks[vertex] = min(place, ranks.get(vertex, place))
            if len(ranks) > 8 * room:
                ranks = {vertex: ranks[vertex] for vertex in sorted(ranks, key=ranks.__getitem__)[:room]}
        frontier = Vertices(sorted(ranks, key=ranks.__getitem__)[:room])
        chosen = Vertices([*chosen.listed, *frontier.listed])
    return chosen.listed


def _named(graph: Graph, name: str, text: str) -> Vertex:
    """The parts of a key are divided by bars."""
    schema = graph.schema()
    if (label := schema.label(Kind.VERTEX, name)) is None:
        fix = did_you_mean(name, (each.name for each in schema.of_kind(Kind.VERTEX)))
        raise ConfigError(Problem("--vertex", f"the graph has no vertex label {name!r}", fix))
    types, candidates = label.key_types, [text]
    if len(parts := text.split("|") if len(types) > 1 else [text]) == len(types):
        typed = (convert(pa.array([part]), of, ISO_FORMAT, trim=False) for part, of in zip(parts, types, strict=True))
        candidates.insert(0, keys.encode([each.values for each in typed])[0].as_py())
    # A server's own lookup cannot take a key of the wrong type.
    for table in graph.scan(label):
        if found := table[KEY].filter(pc.is_in(table[KEY], pa.array(candidates, pa.string()))):
            return name, found[0].as_py()
    fix = f"Its key is {'|'.join(label.key) or 'its id'}. To look at all properties, use --search."
    raise ConfigError(Problem("--vertex", f"the graph has no {name} with the key {text!r}", fix))


def _matching(graph: Graph, search: str, size: int) -> list[Vertex]:
    """Like the page's own search: each word is in some property, whatever its case and accents."""
    if not (words := _folded(pa.array([search]))[0].as_py().split()):
        raise ConfigError(Problem("--search", "it has no words"))
    found, count = list[Vertex](), 0
    for label in graph.schema().of_kind(Kind.VERTEX):
        for table in graph.scan(label):
            columns = [_folded(each) for name, each in texts(table, label).items() if searchable(label, name)]
            matches = np.ones(len(table), bool)
            for word in words:
                matches &= np.any([mask(pc.match_substring(each, word)) for each in columns], axis=0)
            count += int(matches.sum())
            found += [(label.name, key) for key in table[KEY].filter(matches)[: size - len(found)].to_pylist()]
    if not found:
        raise ConfigError(Problem("--search", f"no vertex has {'all of ' * (len(words) > 1)}{search!r}"))
    if count > len(found):
        _log.warning("%s vertices match, and the page holds the first %s", f"{count:,}", f"{size:,}")
    return found


def _folded(values: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(values)).as_py() is False:
        values = pc.replace_substring_regex(pc.utf8_normalize(values, "NFD"), r"[\x{300}-\x{36f}]", "")
    return pc.utf8_lower(values)


def searchable(label: Label, name: str) -> bool:
    of = label.types.get(name)
    return of is None or not (of.dimensions or of.scalar is Scalar.BLOB)


def texts(table: pa.Table, label: Label) -> dict[str, pa.Array]:
    """Each property, and any id, as text, for JavaScript would round large integers."""
    columns = {name: plain_text(table[name], of) for name, of in label.types.items()}
    if label.id_type:
        return {"(id)": plain_text(keys.decode(as_array(table[KEY]), [label.id_type])[0], label.id_type), **columns}
    return columns
