"""What we use of Dagster beyond its public API still does what we rely on."""

from unittest import mock

import dagster as dg
import sqlalchemy

from graph_assets.orchestration.internals import NO_COMPUTE_LOGS, location_tags, pooled_connections, selected_in_run


def test_a_pooled_run_is_recorded_whole_and_knows_its_selection(tmp_path):
    seen = []

    def asset(name):
        return dg.asset(name=name)(lambda context: seen.append(set(selected_in_run(context))))

    assets, folder = [asset(each) for each in "abc"], str(tmp_path)
    with dg.DagsterInstance.local_temp(folder, overrides={"compute_logs": NO_COMPUTE_LOGS}) as instance:
        with (
            mock.patch.object(sqlalchemy, "create_engine", wraps=sqlalchemy.create_engine) as engines,
            pooled_connections(instance),
        ):
            run = dg.materialize(assets, instance=instance, selection=assets[:2], tags=location_tags("here"))
        assert engines.call_count == 2  # For the run's events, and for the index of all runs.
    assert seen == [{dg.AssetKey("a"), dg.AssetKey("b")}] * 2
    assert not list(tmp_path.rglob("*.out"))
    with dg.DagsterInstance.local_temp(folder) as instance:
        assert instance.get_latest_materialization_event(dg.AssetKey("b")).run_id == run.run_id
        assert len(instance.all_logs(run.run_id)) >= len(run.all_events)


def test_the_location_tag_is_the_one_that_the_ui_filters_by():
    from dagster._core.storage.tags import REPOSITORY_LABEL_TAG

    assert location_tags("here") == {REPOSITORY_LABEL_TAG: "__repository__@here"}
