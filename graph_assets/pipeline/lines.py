"""The line of each key of a pipeline.yaml, for messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import yaml

from graph_assets.dialects.validation import Steps, place_of
from graph_assets.errors import ConfigError


@dataclass(frozen=True)
class LineNumbers:
    file: str
    text: str = ""  # Valid YAML. Settings from Python have none.

    def place(self, steps: Steps) -> str:
        """`pipeline.yaml:7: structs.ports.vertices[0].key`"""
        return self._numbered(place_of(self.file, steps))

    @contextmanager
    def numbering(self) -> Iterator[None]:
        """Adds their lines to the problems of a ConfigError."""
        try:
            yield
        except ConfigError as error:
            raise ConfigError(*(replace(each, place=self._numbered(each.place)) for each in error.problems)) from None

    def _numbered(self, place: str) -> str:
        """A key that the file lacks has the line of the nearest block around it."""
        known = place
        while known.startswith(f"{self.file}: "):
            if known in self._lines:
                return f"{self.file}:{self._lines[known]}{place.removeprefix(self.file)}"
            known = re.sub(r"[.\[ ][^.\[ ]*$", "", known)
        return place

    @cached_property
    def _lines(self) -> dict[str, int]:
        return dict(self._walk(yaml.compose(self.text, yaml.CBaseLoader), ()))

    def _walk(self, node: yaml.Node | None, steps: Steps) -> Iterator[tuple[str, int]]:
        children = []
        if isinstance(node, yaml.MappingNode):
            children = [(str(key.value), key, value) for key, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            children = [(number, each, each) for number, each in enumerate(node.value)]  # type: ignore[misc]
        for step, start, child in children:
            yield place_of(self.file, (*steps, step)), start.start_mark.line + 1
            yield from self._walk(child, (*steps, step))
