"""An input that no package knows gets what it declares, and nothing else."""

from dataclasses import dataclass, replace

import pytest

from graph_assets import ConfigError, Pipeline, build_definitions
from graph_assets.dialects.validation import validate
from graph_assets.pipeline.applying import apply_settings
from graph_assets.pipeline.inputs import native_input
from graph_assets.pipeline.reading import pipeline_of
from graph_assets.pipeline.settings import PipelineSettings, StructSettings
from graph_assets.plan.inputs import Input


@dataclass(frozen=True, kw_only=True)
class Plain(Input):
    kind = name = "tides"

    url: str = ""
    encoding: str = "utf-8"


class Able(Plain):
    accepts = ("encoding", "sensor")

    def why_not_by_time(self):
        return None


def pipeline(input, folder, **settings):
    plan = pipeline_of({"structs": {"a": {"frame": "a", "vertices": [{"label": "A", "key": "id"}]}}}, folder).plan
    plan = replace(plan, structs=(replace(plan.structs[0], input=input),))
    plan, structs = apply_settings(plan, validate(PipelineSettings, {"structs": {"a": settings}}, ""), folder, "")
    return Pipeline(plan, structs=structs, short_name="sea")


DAILY = {"partitions": {"type": "daily", "start": "2025-03-01"}}


def test_what_is_declared_is_applied(tmp_path):
    watched = pipeline(Able(), tmp_path, encoding="gbk", sensor=True, partitions="per_file")
    assert watched.plan.structs[0].input == Able(encoding="gbk")
    assert [each.name for each in build_definitions(watched).sensors] == ["sea_files"]
    assert pipeline(Able(), tmp_path, **DAILY).plan.structs[0].input.partitioning.period == "daily"


@pytest.mark.parametrize(
    "settings", [{"encoding": "gbk"}, {"sensor": True}, {"partitions": "per_file"}, DAILY, {"shards": {"count": 2}}]
)
def test_what_is_not_declared_is_refused(tmp_path, settings):
    with pytest.raises(ConfigError, match=f"{next(iter(settings))}: .*a tides input"):
        pipeline(Plain(), tmp_path, **settings)


def test_a_field_registers_an_input(tmp_path):
    class Registered(StructSettings):
        tides: Plain | None = None

    settings = validate(Registered, {"tides": {"url": "here"}}, "")
    assert native_input(settings, settings, tmp_path) == Plain(url="here")
    with pytest.raises(ConfigError, match=r"tides\.uri: unknown key"):
        validate(Registered, {"tides": {"uri": "here"}}, "")
