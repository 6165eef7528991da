"""The graph that an input names."""

from dataclasses import replace
from typing import TypeVar

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.plan import Address
from graph_assets.targets import target_at
from graph_assets.targets.base import Target

_Target = TypeVar("_Target", bound=Target)


def graph_at(address: Address) -> Target:
    """Like `target_at`, but its problems name the source."""
    try:
        return target_at(address)
    except ConfigError as error:
        renamed = (replace(each, place="source") if each.place == "target" else each for each in error.problems)
        raise ConfigError(*renamed) from None


def server_at(address: Address, kind: type[_Target]) -> _Target:
    if not isinstance(target := graph_at(address), kind):
        raise ConfigError(Problem("source", f"{target.name} is no {kind.__name__.removesuffix('Target')} URL"))
    return target
