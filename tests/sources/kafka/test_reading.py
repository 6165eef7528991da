"""On librdkafka's mock cluster, and with the `servers` tests on a real broker too."""

import numpy as np
import pytest

from graph_assets.errors import LoadError
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.text import Format, Header, TextLayout
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope
from tests.servers.base import HOST, free_port
from tests.sources.reading import Reader


def numbers(reader, **options):
    return [int(each) for each in reader.values("n", **options)]


def test_each_message_is_read_once_across_crashes(topic):
    topic.send(*range(5))
    topic.send(5, 6, partition=2)
    reader = Reader(topic.input())
    assert numbers(reader, rows=2, stop_after=3) == [0, 1, 2]
    assert numbers(reader) == [3, 4, 5, 6]
    assert (reader.read(), reader.chunks) == ([], [])


def test_bad_messages_and_tombstones_keep_their_offsets(topic):
    topic.send('{"n": 1}', "{oops", None, b'{"n": "\xff"}', "", '{\n  "n": 2\n}\n')
    reader = Reader(topic.input(layout=TextLayout(format=Format.JSON)))
    assert numbers(reader) == [1, 2]
    assert list(reader.reasons()) == [1, 3]
    assert reader.reasons("skipped") == {2: "the message is a tombstone", 4: "the line is blank or a comment"}
    assert reader.chunks[0].texts(np.array([1, 3])).to_pylist() == [b"{oops", b'{"n": "\xff"}']


def test_text_messages_have_their_own_delimiter(topic):
    topic.send('a||"b')
    layout = TextLayout(delimiter="||", quote=None, header=Header.NONE, names=("x", "y"))
    assert Reader(topic.input(layout=layout)).read() == [{"x": "a", "y": '"b'}]


def test_a_read_stops_at_the_end_seen_at_its_start(topic):
    topic.send(0, 1)
    with source_for(topic.input()) as source:
        before = source.splits()
        topic.send(2)
        assert sum(map(len, source.read(before[0], None, 10))) == 2
        assert [new.version != old.version for new, old in zip(source.splits(), before, strict=True)] == [1, 0, 0, 0]


def test_explicit_ends_bound_a_read_and_leave_out_other_partitions(topic):
    topic.send(0, 1, 2)
    topic.send(9, partition=1)
    reader = Reader(topic.input())
    assert numbers(reader, scope=Scope(ends={f"{topic.name}/0": 2})) == [0, 1]
    assert numbers(reader, scope=Scope(ends={f"{topic.name}/0": 1})) == []
    assert numbers(reader) == [2, 9]


@pytest.mark.parametrize(("start", "first", "later"), [("newest", [], [2, 3]), (1, [1], [2, 3]), (3, [], [3])])
def test_the_start_is_fixed_by_the_first_read(topic, start, first, later):
    topic.send(0, 1)
    reader = Reader(topic.input(start=start))
    assert numbers(reader) == first
    topic.send(2, 3)
    assert numbers(reader) == later


def test_skip_and_limit_count_messages_across_runs(topic):
    topic.send(0)
    reader = Reader(topic.input(skip=2, limit=2))
    assert numbers(reader) == []
    topic.send(1, 2, 3, 4)
    assert numbers(reader) == [2, 3]
    assert numbers(reader) == []


def test_the_group_learns_the_offset_but_never_decides_for_another_mapping(topic):
    topic.send(0)
    input = topic.input(group=topic.name, start="newest")
    first = Reader(input)
    first.read()
    topic.send(1, 2)
    assert numbers(first) == [1, 2]
    assert topic.group_offset(topic.name) == 3
    assert numbers(Reader(input)) == [1, 2]
    assert numbers(Reader(topic.input(group=topic.name, start="oldest"))) == [0, 1, 2]


@pytest.mark.parametrize("group", [None, "the-mappings"])
def test_the_group_and_the_brokers_in_settings_are_used(topic, group):
    topic.send(0, 1)
    settings = {"group.id": topic.name, "bootstrap.servers": topic.servers}
    assert numbers(Reader(topic.input(group=group, servers=f"{HOST}:{free_port()}", settings=settings))) == [0, 1]
    assert topic.group_offset(topic.name) == 2


def test_a_first_load_takes_over_from_another_consumer_of_the_group(topic):
    topic.send(0, 1, 2)
    topic.group_offset(topic.name, move_to=1)
    reader = Reader(topic.input(group=topic.name, start="newest"))
    assert numbers(reader) == [1, 2]
    assert f"offset 1, where the group {topic.name} stopped" in reader.warnings[0]


def test_a_partition_that_is_shorter_than_what_was_loaded_stops_the_load(topic):
    topic.send(0)
    reader = Reader(topic.input())
    reader.read()
    reader.positions[f"{topic.name}/0"]["offset"] = 50
    with pytest.raises(LoadError, match="ends at offset 1, but was loaded up to 50"):
        reader.read()


def test_silent_brokers_are_a_fault():
    input = KafkaInput(servers=f"{HOST}:{free_port()}", topic="cargo", settings={"socket.timeout.ms": "100"})
    with pytest.raises(LoadError, match=r"cannot connect.*refused"):
        Reader(input).read()


def test_a_mistyped_setting_is_a_problem_before_connecting():
    input = KafkaInput(servers=f"{HOST}:{free_port()}", topic="cargo", settings={"sasl.pasword": "s3cret"})
    [problem] = source_for(input).problems()
    assert "sasl.pasword" in problem.message and "s3cret" not in str(problem)
