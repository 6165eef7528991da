"""Kafka topics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.text import Format, Layout


@dataclass(frozen=True, kw_only=True)
class KafkaInput(Input):
    source = "kafka.source:KafkaSource"
    access = ("servers", "topic", "group", "start", "continuous", "settings", "limit", "registry")
    is_stream = True

    servers: str
    topic: str
    group: str | None = None
    layout: Layout = field(default_factory=Layout)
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
    def declared_columns(self) -> tuple[str, ...] | None:
        return self.layout.names if self.layout.format is Format.DELIMITED else None

    @property
    def resumes(self) -> bool:
        return self.group is not None or self.continuous
