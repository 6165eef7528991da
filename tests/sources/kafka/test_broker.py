"""What only a real broker does."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    NewPartitions,
    ResourcePatternType,
    ResourceType,
)

from graph_assets.errors import LoadError
from graph_assets.sources import source_for
from tests.servers.kafka import PASSWORD
from tests.sources.reading import Reader

pytestmark = pytest.mark.servers


@pytest.fixture
def topic(real_topic):
    return real_topic


def test_only_committed_transactions_are_read_and_their_markers_are_passed(topic):
    producer = Producer({**topic.settings, "transactional.id": topic.name})
    producer.init_transactions(120)
    for value, end in (("kept", producer.commit_transaction), ("undone", producer.abort_transaction), ("open", None)):
        producer.begin_transaction()
        topic.send(value, producer=producer)
        if end:
            end(120)
    reader = Reader(topic.input())
    assert reader.values("n") == ["kept"]
    assert reader.positions[f"{topic.name}/0"]["offset"] == 4
    producer.commit_transaction(120)
    producer.begin_transaction()
    topic.send("next", producer=producer)  # Waits until the last marker is written.
    assert reader.values("n") == ["open"]


def test_a_start_time_picks_the_first_message_from_then_on(topic):
    moment = datetime.now(UTC).replace(microsecond=0)
    for seconds in (-1, 0, 1):
        topic.send(seconds, timestamp=int((moment + timedelta(seconds=seconds)).timestamp() * 1000))
    assert Reader(topic.input(start=moment)).values("n") == ["0", "1"]
    assert Reader(topic.input(start=moment + timedelta(days=1))).read() == []


def test_a_new_partition_is_read_from_its_first_message(topic):
    reader = Reader(topic.input(start="newest"))
    reader.read()
    topic.admin.create_partitions([NewPartitions(topic.name, 5)])[topic.name].result(120)
    topic.await_partitions(5)
    topic.send("early", partition=4)
    assert reader.values("n") == ["early"]


def test_expired_offsets_stop_the_load_until_the_gap_is_accepted(topic):
    topic.send(0, 1, 2, 3)
    reader = Reader(topic.input())
    reader.read(stop_after=1)
    expire(topic, 3)
    with pytest.raises(LoadError, match="offsets 1 to 2 expired before they were loaded"):
        reader.read()
    reader.input = topic.input(settings={"auto.offset.reset": "earliest"})
    assert reader.values("n") == ["3"]
    assert "offsets 1 to 2 expired" in reader.warnings[0]


def expire(topic, before):
    for future in topic.admin.delete_records([TopicPartition(topic.name, 0, before)]).values():
        future.result(120)


@pytest.mark.parametrize("accepted", [False, True])
def test_offsets_that_expire_during_a_read_are_named_and_what_was_fetched_is_kept(topic, accepted):
    topic.send(*(f"{n:01000}" for n in range(8000)))
    small = {"queued.min.messages": "1", "fetch.message.max.bytes": "1000"}  # So that it does not fetch far ahead.
    gaps = {"auto.offset.reset": "earliest"} if accepted else {}
    with source_for(topic.input(settings=small | gaps)) as source:
        reading = source.read(source.splits()[0], None, 7)
        chunks = [next(reading)]
        expire(topic, 7990)
        try:
            for chunk in reading:
                chunks.append(chunk)
            [said] = [warning for chunk in chunks for warning in chunk.warnings]
        except LoadError as error:
            said = str(error)
    lines = [line for chunk in chunks for line in chunk.lines]
    fetched = sum(line < 7990 for line in lines)
    assert f"the offsets {fetched} to 7989 expired before they were loaded" in said
    assert lines == [*range(fetched), *(range(7990, 8000) if accepted else ())]


def test_a_first_read_starts_at_the_oldest_message_that_is_left(topic):
    topic.send(0, 1, 2)
    with source_for(topic.input()) as source:
        split = source.splits()[0]
        expire(topic, 2)
        assert [line for chunk in source.read(split, None, 10) for line in chunk.lines] == [2]


def test_a_login_that_may_use_only_one_group(topic, server):
    def rule(group, user):
        rights = (AclOperation.ALL, AclPermissionType.ALLOW)
        return AclBinding(ResourceType.GROUP, group, ResourcePatternType.LITERAL, f"User:{user}", "*", *rights)

    for future in topic.admin.create_acls([rule("*", "other"), rule(topic.name, "loader")]).values():
        future.result(120)
    topic.send(0, 1)
    login = {"sasl.mechanism": "PLAIN", "sasl.username": "loader", "sasl.password": PASSWORD}
    settings = {"security.protocol": "SASL_SSL", "ssl.ca.location": str(server("kafka").certificate), **login}
    for group in ({}, {"group.id": topic.name}):
        input = topic.input(servers=server("kafka").secure_url, settings=settings | group)
        assert Reader(input).values("n") == ["0", "1"]
    assert topic.group_offset(topic.name) == 2
    with pytest.raises(LoadError, match="Group authorization failed"):
        Reader(replace(input, settings=settings | {"group.id": "foreign"})).read()


def test_a_missing_topic_is_named_and_not_created(topic):
    with pytest.raises(LoadError, match=f"no such topic. Did you mean '{topic.name}'"):
        Reader(topic.input(topic=topic.name + "s")).read()


def test_sasl_over_tls(topic, server, monkeypatch):
    topic.send("secure")
    settings = {"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.username": "loader"}
    untrusting = topic.input(servers=server("kafka").secure_url, settings={**settings, "sasl.password": "${SECRET}"})
    input = replace(untrusting, settings={**untrusting.settings, "ssl.ca.location": str(server("kafka").certificate)})
    monkeypatch.setenv("SECRET", PASSWORD)
    assert Reader(input).values("n") == ["secure"]
    with pytest.raises(LoadError, match="certificate"):
        Reader(untrusting).read()
    monkeypatch.setenv("SECRET", "s3cret")
    with pytest.raises(LoadError, match="Authentication failed") as raised:
        Reader(input).read()
    assert "s3cret" not in str(raised.value)


@pytest.mark.slow
def test_a_read_outlives_a_crash_of_the_broker(topic, server):
    topic.send(*(f"{n:01000}" for n in range(20_000)))
    settings = {"queued.min.messages": "100", "socket.timeout.ms": "200000"}
    with source_for(topic.input(settings=settings)) as source:
        chunks = source.read(source.splits()[0], None, 100)
        lines = next(chunks).lines.tolist()
        server("kafka").kill()
        server("kafka").launch()
        assert lines + [line for chunk in chunks for line in chunk.lines] == list(range(20_000))
