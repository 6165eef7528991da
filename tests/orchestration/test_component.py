import traceback

import dagster as dg
import pytest

from graph_assets import EmbeddedGraphResource
from tests.orchestration.projects import docks, write_pipeline
from tests.orchestration.running import definitions_of


def test_the_component_takes_pipeline_settings_templates_and_a_resource(tmp_path, instance, monkeypatch):
    monkeypatch.setenv("DATA", str(write_pipeline(tmp_path)))
    structs = {
        "ports": {"rules": [{"property": "docks", "max": 5}], "schedule": "0 6 * * *"},
        "cargo": {"path": "{{ env.DATA }}/{%Y-%m-%d}.csv", "endpoints": "wait"},
    }
    files = {"mapping": "{{ env.DATA }}/struct.json", "schema": "schema.groovy"}
    definitions = definitions_of(write_pipeline, name="navy", resource="mine", limits={}, structs=structs, **files)
    mine = dg.Definitions(resources={"mine": EmbeddedGraphResource(path=str(tmp_path / "mine"))})
    definitions = dg.Definitions.merge(definitions, mine)
    definitions.resolve_job_def("navy").execute_in_process(instance=instance)
    assert docks(tmp_path / "mine") == {"Arn": 4, "Bel": 2}
    assert any(f"{tmp_path}/{{%Y-%m-%d}}.csv" in spec.description for spec in definitions.resolve_all_asset_specs())
    assert [each.name for each in definitions.schedules] == ["navy_ports_schedule"]


def test_a_wrong_attribute_is_named():
    with pytest.raises(Exception, match="Error while loading component") as caught:
        definitions_of(write_pipeline, structs={"ports": {"seperator": ";"}})
    assert "structs.ports.seperator" in "".join(traceback.format_exception(caught.value))
