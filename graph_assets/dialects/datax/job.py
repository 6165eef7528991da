"""The outer structure of a job: its settings, and the names of its plugins."""

import re
from typing import Any

from pydantic import Field, field_validator

from graph_assets.dialects.datax.blocks import Block, Some
from graph_assets.dialects.datax.times import ColumnSettings
from graph_assets.plan.plan import Limits


class _Speed(Block):
    channel: int = 1
    record: int = 0
    byte: int = 0
    batch_size: Any = None


class _ErrorLimit(Block):
    record: int | None = Field(default=None, ge=0)
    percentage: float | None = Field(default=None, ge=0, le=1)


class _Setting(Block):
    speed: _Speed = Field(default_factory=_Speed)
    error_limit: _ErrorLimit = Field(default_factory=_ErrorLimit)
    dry_run: bool = False

    @field_validator("speed", mode="before")
    @classmethod
    def _plain_speed(cls, given: Any) -> Any:
        """Samples in DataX's manuals give a plain number, which sets none of the keys that DataX reads."""
        return {} if re.fullmatch(r"-?[0-9.]+", str(given)) else given

    @field_validator("dry_run")
    @classmethod
    def _no_dry_run(cls, asked: bool) -> bool:
        if asked:
            raise ValueError("a job cannot ask for a dry run", "Remove this key, and load with --dry-run true.")
        return asked

    @property
    def limits(self) -> Limits:
        allowed = self.error_limit.record
        return Limits(
            errors=None if allowed is None else allowed + 1,
            error_fraction=self.error_limit.percentage if allowed is None else None,
            rows_per_second=self.speed.record if self.speed.record > 0 else None,
            bytes_per_second=self.speed.byte if self.speed.byte > 0 else None,
        )


class Plugin(Block):
    name: str
    parameter: dict[str, Any] = Field(default_factory=dict, repr=False)


class Content(Block):
    reader: Plugin
    writer: Plugin
    transformer: Any = None

    @field_validator("transformer")
    @classmethod
    def _no_transformer(cls, given: Any) -> None:
        if given:
            raise ValueError("transformers are not supported", "Filter or reshape the rows in the reader's query.")


class _Job(Block):
    setting: _Setting = Field(default_factory=_Setting)
    content: Some[Content]


class _Common(Block):
    column: ColumnSettings = Field(default_factory=ColumnSettings)


class JobFile(Block):
    job: _Job
    common: _Common = Field(default_factory=_Common)
    # These tune DataX's engine.
    core: Any = None
    entry: Any = None
