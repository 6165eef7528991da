import signal

import pytest
from confluent_kafka import Producer
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.servers.fixtures"]
pytest.register_assert_rewrite("tests.loading.checking", "tests.targets.contract.elements")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A background job starts with SIGINT ignored. Dagster would copy that to SIGTERM, and our child processes inherit both.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty working directory, with a home folder and a default graph of its own."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GRAPH_ASSETS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", str(tmp_path / "graph"))
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    return folder


@pytest.fixture(scope="session")
def mock_cluster():
    """librdkafka's own brokers, which live as long as this producer."""
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = producer.list_topics(timeout=30).brokers.values()
    yield f"{broker.host}:{broker.port}"
    producer.close()
