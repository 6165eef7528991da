"""Loads a mapping and its native form into scratch graphs, and compares those."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import orjson

from graph_assets.errors import ConfigError, LoadError
from graph_assets.exports.lines import json_lines
from graph_assets.loading.run import Run
from graph_assets.pipeline.reading import pipeline_of
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.plan import Limits, Plan
from graph_assets.targets import target_at

_SHOWN = 300  # Characters of an element.


def can_compare(plan: Plan) -> bool:
    """Reading a topic would move its group's offsets, and a DataFrame exists only in a Dagster run."""
    return all(isinstance(each.input, FileInput | SqlInput) for each in plan.structs)


class Comparison(ExitStack):
    def __init__(self, original: Plan) -> None:
        super().__init__()
        self._original = original
        self.elements = 0

    def __enter__(self) -> Self:
        super().__enter__()
        self._scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
        try:
            self._graph, self._rejected = self._load(self._original)
        except BaseException:
            self.close()
            raise
        self._hashes = Counter(map(hash, _elements(self._graph)))
        self.elements = self._hashes.total()
        return self

    def differences(self, settings: dict[str, Any], folder: Path) -> list[str]:
        try:
            graph, rejected = self._load(pipeline_of(settings, folder).plan)
        except (ConfigError, LoadError) as error:
            return [f"it does not load: {error}"]
        hashes = Counter(map(hash, _elements(graph)))
        found = [
            f"it {verb} {odd.total():,} of the elements, such as {_example(odd, where)}"
            for verb, odd, where in (
                ("lacks", self._hashes - hashes, self._graph),
                ("adds", hashes - self._hashes, graph),
            )
            if odd
        ]
        return found or [f"it rejects {rejected - self._rejected:,} more rows"] * (rejected > self._rejected)

    def _load(self, plan: Plan) -> tuple[str, int]:
        """With no error limits, so that all rows count. Returns the graph and the number of rejected rows."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        plan, graph = replace(plan, state_folder=folder, limits=Limits()), str(folder / "graph")
        with Run(plan, target_at(graph)) as run:
            return graph, sum(each.rejected for each in run.load_all().mappings.values())


def _elements(url: str) -> Iterator[bytes]:
    with target_at(url).open(create=False) as graph:
        for line in (line for block in json_lines(graph) for line in bytes(block).splitlines()):
            element = orjson.loads(line)
            if element.get("key") is None:  # An edge with a generated id is the same as one without.
                element.pop("key", None)
            yield orjson.dumps(element, option=orjson.OPT_SORT_KEYS)


def _example(hashes: Counter[int], url: str) -> str:
    return [each for each in _elements(url) if hash(each) in hashes][:1][0].decode()[:_SHOWN]
