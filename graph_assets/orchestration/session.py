"""The run config of a load, and what the steps of one Dagster run share."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import dagster as dg

from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.run import Run
from graph_assets.sources.base import Scope

SESSION_KEY = "graph_load"


@dataclass
class Session:
    """Dagster builds a resource once per run and process, so steps that run in one process share their Run."""

    options: RunOptions
    scope: Scope = field(default_factory=Scope)
    runs: dict[str, Run] = field(default_factory=dict)  # By the Plan's name, like `failures`.
    failures: dict[str, str] = field(default_factory=dict)  # The step that failed.
    logged: set[str] = field(default_factory=set)  # The runs' warnings that are in Dagster's log.
    stack: ExitStack = field(default_factory=ExitStack)


_CONFIG = {
    "mode": dg.Field(
        dg.Enum("GraphLoadMode", [dg.EnumValue(mode.value, mode) for mode in Mode if mode is not Mode.ON_TOP]),
        default_value=Mode.INCREMENTAL.value,
        description="incremental: what has changed. full: everything again. failures: the rejected rows.",
    ),
    "dry_run": dg.Field(bool, default_value=False, description="Count and check the rows, but write nothing."),
    "allow_removals": dg.Field(
        bool, default_value=False, description="Take rows back even if the input looks damaged."
    ),
    "splits": dg.Field([str], is_required=False, description="Read only these files. The file sensor sets it."),
    "ends": dg.Field({str: int}, is_required=False, description="Offsets to stop before. The Kafka sensor sets it."),
}


@dg.resource(config_schema=_CONFIG, description="How this run loads its graph assets.")
def session_resource(context: dg.InitResourceContext) -> Iterator[Session]:
    config = context.resource_config
    scope = Scope(splits=tuple(config["splits"]) if "splits" in config else None, ends=config.get("ends", {}))
    session = Session(
        RunOptions(mode=config["mode"], dry_run=config["dry_run"], allow_removals=config["allow_removals"]), scope
    )
    with session.stack:
        yield session


def session_of(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> Session:
    return getattr(context.resources, SESSION_KEY)


def run_config(**config: object) -> dict[str, object]:
    return {"resources": {SESSION_KEY: {"config": config}}}
