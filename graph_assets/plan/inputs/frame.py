"""The pandas DataFrame of an upstream Dagster asset."""

from dataclasses import dataclass

from graph_assets.plan.inputs import Input


@dataclass(frozen=True, kw_only=True)
class FrameInput(Input):
    source = "frame:FrameSource"
    access_fields = ("asset",)

    asset: tuple[str, ...]  # The parts of its key. The DataFrame itself comes in `Scope.frame`.

    @property
    def kind(self) -> str:
        return "pandas"

    @property
    def name(self) -> str:
        return "/".join(self.asset)

    @property
    def upstream_asset(self) -> tuple[str, ...]:
        return self.asset

    def why_not_by_time(self) -> None:
        """The upstream asset has the partitions."""
