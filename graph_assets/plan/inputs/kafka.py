"""Kafka topics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self

from graph_assets.plan.changes import MESSAGE_COLUMNS
from graph_assets.plan.inputs import Input, Unsupported
from graph_assets.plan.inputs.text import Format, TextLayout


@dataclass(frozen=True, kw_only=True)
class KafkaInput(Input):
    source = "kafka.source:KafkaSource"
    access_fields = ("servers", "topic", "group", "start", "continuous", "settings", "limit", "registry")
    accepts = (
        *("brokers", "topic", "group", "registry", "settings", "start"),
        *("format", "separator", "header", "comment"),
        *("sensor", "shards"),
    )
    is_stream = True

    servers: str
    topic: str
    group: str | None = None
    layout: TextLayout = field(default_factory=TextLayout)
    start: Literal["oldest", "newest"] | int | datetime = "oldest"  # Of a partition that has no stored offset.
    continuous: bool = False  # The command line keeps loading as messages arrive.
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)  # librdkafka's own, for SASL and TLS.
    registry: str | None = field(default=None, repr=False)  # The URL of a schema registry, with any login.
    message_columns: tuple[str, ...] = ()  # Those of MESSAGE_COLUMNS that the mappings name.

    @property
    def kind(self) -> str:
        return "kafka"

    @property
    def name(self) -> str:
        return self.topic

    @property
    def text_layout(self) -> TextLayout:
        return self.layout

    @property
    def added_columns(self) -> Mapping[str, str]:
        return {name: MESSAGE_COLUMNS[name] for name in self.message_columns}

    @property
    def declared_columns(self) -> tuple[str, ...] | None:
        return self.layout.names if self.layout.format is Format.DELIMITED else None

    @property
    def resumes(self) -> bool:
        return self.group is not None or self.continuous

    def configured(self, given: Mapping[str, Any]) -> Self:
        return replace(
            self,
            layout=self.layout.configured(given),
            settings={**self.settings, **given.get("settings", {})},
            start=given.get("start", self.start),
        )

    def unsupported(self, given: Mapping[str, Any]) -> Iterator[Unsupported]:
        yield from map(Unsupported._make, self.layout.unsupported(given))
        if self.layout.aligned:
            yield Unsupported("separator", "whitespace applies only to files")

    def narrowed_to(self, words: frozenset[str], *, all_columns: bool) -> Self:
        layout = self.layout if all_columns else self.layout.narrowed_to(words)
        return replace(self, layout=layout, message_columns=tuple(name for name in MESSAGE_COLUMNS if name in words))
