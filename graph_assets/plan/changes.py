"""How a struct's messages describe the changes of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from graph_assets.plan.inputs import Input
from graph_assets.plan.schema import Type

# Columns that a native mapping of a topic may name, with their types.
MESSAGE_COLUMNS = {"_key": "text", "_timestamp": "instant", "_partition": "int", "_offset": "int"}


class ChangeFormat(StrEnum):
    DEBEZIUM = "debezium"
    CANAL = "canal"
    MAXWELL = "maxwell"
    UPSERT = "upsert"


@dataclass(frozen=True)
class Changes:
    format: ChangeFormat
    row_key: tuple[str, ...] | None = None  # None: the message's key, or the columns that the event names.
    table: str | None = None  # A name or a glob, for events of several tables.
    # For Debezium's events without a schema: the types that the user gave, and how numbers and texts spell them.
    columns: Mapping[str, Type] = field(default_factory=dict)
    time_unit: str | None = None
    decimals: str | None = None


@dataclass(frozen=True, kw_only=True)
class ReplicaInput(Input):
    """The table that a struct's events add up to. It is kept in the ledger, so only a run can open it."""

    changes: Changes

    @property
    def kind(self) -> str:
        return self.changes.format.value

    @property
    def name(self) -> str:
        return "current rows"
