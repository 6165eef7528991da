"""Whole loads from Kafka."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from graph_assets.cli import running
from tests.orchestration.projects import CARGO, PORT, struct, tons, write_pipeline
from tests.sources.kafka.topics import Topic
from tests.support import export, load

EXAMPLE = Path(__file__).parents[3] / "mappings/kafka-payments"


def test_a_bad_message_is_rejected_with_its_place_and_can_be_repaired(topic, workdir):
    ends = [{**PORT, "field_mapping": {end: "name"}, "selected": [end]} for end in ("from", "to")]
    mixed = struct("cargo", topic.hugegraph_input("from", "to", "tons"), vertices=ends, edges=[CARGO])
    flags = ("-f", write_pipeline(workdir, mapping=[mixed], files={}) / "pipeline.yaml", "--max-parse-errors", "9")
    topic.send("Arn,Bel,5", "Arn,Bel,lots", None, partition=3)
    report = load(*flags)
    [rejected] = [row for mapping in report["mappings"] for row in mapping["sample"]]
    assert (rejected["split"], rejected["line"], rejected["text"]) == (f"{topic.name}/3", 1, "Arn,Bel,lots")
    topic.send("Arn,Bel,10")
    load(*flags)
    assert topic.group_offset(f"{topic.name}-loader") == 1
    [failures] = map(Path, report["failure_files"])
    failures.write_text(failures.read_text().replace("Bel,lots", "Bel,100"))
    load(*flags, "--failure-mode", "true")
    assert tons(os.environ["GRAPH_ASSETS_TARGET"]) == {"Arn-Bel": 115}


@pytest.mark.servers
def test_a_topic_that_was_made_anew_is_read_from_its_start(real_topic, workdir):
    topic, ends = real_topic, [{**PORT, "field_mapping": {end: "name"}, "selected": [end]} for end in ("from", "to")]
    mixed = struct("cargo", topic.hugegraph_input("from", "to", "tons"), vertices=ends, edges=[CARGO])
    flags = ("-f", write_pipeline(workdir, mapping=[mixed], files={}) / "pipeline.yaml")
    topic.send("Arn,Bel,1")
    load(*flags)
    topic.admin.delete_topics([topic.name])[topic.name].result(60)
    Topic.create(topic.servers, name=topic.name).send("Arn,Bel,10", "Arn,Bel,100")
    load(*flags)
    load(*flags)
    assert tons(os.environ["GRAPH_ASSETS_TARGET"]) == {"Arn-Bel": 111}


def test_the_example_adds_each_payment_once(mock_cluster, workdir, monkeypatch):
    shutil.copytree(EXAMPLE, workdir, dirs_exist_ok=True)
    monkeypatch.setenv("KAFKA_SERVERS", mock_cluster)
    accounts, payments = Topic(mock_cluster, "accounts"), Topic(mock_cluster, "payments")
    accounts.send('{"iban": "XX01", "owner": "Ilse"}')
    payments.send("XX01,XX02,1250")
    load("-f", "pipeline.yaml")
    accounts.send('{"iban": "XX02", "owner": "Joao"}')
    payments.send("XX01,XX02,1250")
    load("-f", "pipeline.yaml")
    assert [each["properties"] for each in export() if each["type"] == "edge"] == [{"cents": 2500}]


def test_without_early_stop_it_keeps_loading_until_it_is_interrupted(mock_cluster, workdir, monkeypatch):
    topic = Topic(mock_cluster, "endless-cargo")
    ends = [{**PORT, "field_mapping": {end: "name"}, "selected": [end]} for end in ("from", "to")]
    mixed = struct("cargo", topic.hugegraph_input("from", "to", "tons", early_stop=False), vertices=ends, edges=[CARGO])
    arrivals = ["Arn,Bel,5", "Arn,Bel,10"]

    def while_idle(_seconds):
        if not arrivals:
            raise KeyboardInterrupt
        topic.send(arrivals.pop())

    monkeypatch.setattr(running, "time", SimpleNamespace(sleep=while_idle, strftime=running.time.strftime))
    load("-f", write_pipeline(workdir, mapping=[mixed], files={}) / "pipeline.yaml")
    assert tons(os.environ["GRAPH_ASSETS_TARGET"]) == {"Arn-Bel": 15}
