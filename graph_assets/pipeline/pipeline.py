"""A Plan, and how to operate it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from graph_assets.environment import home
from graph_assets.pipeline.settings import StructSettings
from graph_assets.plan.plan import Address, Plan, Struct


@dataclass(frozen=True)
class Pipeline:
    """What `read_pipeline` returns. `Pipeline(plan)` is one without settings."""

    plan: Plan  # With the settings applied.
    target: Address | None = None
    structs: Mapping[str, StructSettings] = field(default_factory=dict)
    short_name: str | None = None
    needs: tuple[str, ...] = ()  # Environment variables.

    @property
    def title(self) -> str:
        """What Dagster calls this pipeline: the first part of its asset keys, its group and its job."""
        return self.short_name or self.plan.name

    def settings(self, struct: Struct) -> StructSettings:
        return self.structs.get(struct.id) or StructSettings.model_construct()

    def address(self, given: Address | None = None) -> Address:
        """The graph to load into: the first of `given`, GRAPH_ASSETS_TARGET, pipeline.yaml's and the mapping's."""
        return given or default_address(self.target or self.plan.address)


def default_address(configured: Address | None = None) -> Address:
    url = os.environ.get("GRAPH_ASSETS_TARGET")
    return Address(url) if url else configured or Address(str(home() / "graph"))
