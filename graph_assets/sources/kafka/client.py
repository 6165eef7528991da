"""The brokers of one topic."""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any

import tenacity

from graph_assets.environment import expand
from graph_assets.errors import ConfigError, LoadError, Problem, did_you_mean, import_driver
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.redaction import redact, secrets_in

ACCEPT_GAPS = "auto.offset.reset"  # Set to "earliest", a load goes on after messages that expired unread.
TIMEOUT = "socket.timeout.ms"  # How long the brokers may stay silent.

_log = logging.getLogger(__name__)
_driver_log = logging.getLogger("librdkafka")
_driver_log.addHandler(logging.NullHandler())  # It logs every attempt to reconnect.

_SECONDS = 30
_DEFAULTS = {
    "client.id": "graph-assets",
    "isolation.level": "read_committed",
    "session.timeout.ms": 10_000,  # Also how long a commit waits for the group's coordinator.
    "fetch.wait.max.ms": 10,  # A fetch left waiting at one partition's end holds up the next partition.
    "fetch.queue.backoff.ms": 10,
    "reconnect.backoff.max.ms": 2000,
}
_FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "allow.auto.create.topics": False,
    ACCEPT_GAPS: "error",
}


class OutOfRange(LoadError):
    """The next offset left the partition during a read, as when retention deleted it."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


class Client:
    """A consumer of one topic. It assigns partitions itself, so it joins no group and causes no rebalance."""

    def __init__(self, input: KafkaInput) -> None:
        self._kafka = import_driver("confluent_kafka", "kafka")
        self._settings = {name: expand(str(value)) for name, value in input.settings.items()}
        self._servers, self.topic = (
            self._settings.get("bootstrap.servers") or expand(input.servers),
            expand(input.topic),
        )
        self.group = self._settings.get("group.id") or (expand(input.group) if input.group else None)
        self.accepts_gaps = self._settings.get(ACCEPT_GAPS) in ("earliest", "smallest", "beginning")
        self._last_error: Any = None

    def check(self) -> None:
        """Raise ConfigError for a setting that the driver refuses. Connects to nothing."""
        self._consumer({"bootstrap.servers": ""}).close()

    def partitions(self) -> list[int]:
        errors = self._kafka.KafkaError
        try:
            topic = self._retrying(
                tenacity.retry_if_exception(self._may_yet_connect)
                | tenacity.retry_if_result(
                    lambda found: found.error and found.error.code() == errors.LEADER_NOT_AVAILABLE
                )
            )(lambda: self._reader.list_topics(self.topic, timeout=1).topics[self.topic])
        except self._kafka.KafkaException as error:
            raise self._error(f"cannot connect: {(self._last_error or error.args[0]).str()}") from None
        if topic.error is None:
            return sorted(topic.partitions)
        if topic.error.code() == errors.UNKNOWN_TOPIC_OR_PART:
            with self._faults():
                known = [each for each in self._reader.list_topics(timeout=self._seconds).topics if each[0] != "_"]
            raise self._error(f"there is no such topic. {did_you_mean(self.topic, known[:50])}".strip())
        raise self._error(topic.error.str())

    def _may_yet_connect(self, error: BaseException) -> bool:
        """A refused login shows only when the consumer is polled, which is why each attempt is short."""
        self._reader.poll(0)
        return isinstance(error, self._kafka.KafkaException) and not self._refused()

    def _retrying(self, when: tenacity.retry_base) -> tenacity.Retrying:
        """Until the timeout. Then the last attempt's result or error stands."""
        return tenacity.Retrying(
            retry=when,
            stop=tenacity.stop_after_delay(self._seconds),
            wait=tenacity.wait_fixed(0.2),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )

    def topic_id(self) -> str:
        """A topic that is deleted and made again gets another. Empty where the brokers, before Kafka 2.8, have none."""
        with self._faults():
            cluster = self._reader.list_topics(self.topic, timeout=self._seconds)
        if cluster.controller_id not in cluster.brokers:  # The driver would wait for one to ask.
            return ""
        admin = import_driver("confluent_kafka.admin", "kafka")
        settings = {name: value for name, value in self._settings.items() if name not in _FIXED and name != "group.id"}
        client = admin.AdminClient({**settings, "bootstrap.servers": self._servers}, logger=_driver_log)
        try:
            [answer] = client.describe_topics(
                self._kafka.TopicCollection([self.topic]), request_timeout=self._seconds
            ).values()
            id = answer.result().topic_id
        except self._kafka.KafkaException as error:
            raise self._error(f"cannot be described: {error.args[0].str()}") from None
        return str(id) if id.get_most_significant_bits() or id.get_least_significant_bits() else ""

    def watermarks(self, partition: int) -> tuple[int, int]:
        """The oldest offset, and the last stable offset: the end of what no open transaction holds back."""
        retrying = self._retrying(tenacity.retry_if_exception_type(self._kafka.KafkaException))
        try:  # It fails during a change of leader.
            return retrying(self._reader.get_watermark_offsets, self._at(partition), timeout=self._seconds)
        except self._kafka.KafkaException as error:
            raise self._error(error.args[0].str()) from None

    def offset_at(self, partition: int, moment: datetime) -> int | None:
        """Of the first message from then on."""
        with self._faults():
            wanted = self._at(partition, max(round(moment.timestamp() * 1000), 0))
            [found] = self._reader.offsets_for_times([wanted], timeout=self._seconds)
        if found.error:
            raise self._error(found.error.str())
        return found.offset if found.offset >= 0 else None

    def commits(self, partitions: Iterable[int]) -> dict[int, tuple[int, str]]:
        """The group's committed offset and metadata, for those partitions that have one."""
        if not self.group:
            return {}
        wanted, deadline = [self._at(each) for each in partitions], time.monotonic() + self._seconds
        for seconds in itertools.count(1):  # In short tries, for a refused group shows only between them.
            try:
                found = self._reader.committed(wanted, timeout=min(seconds, self._seconds))
                break
            except self._kafka.KafkaException as error:
                event = self._reader.poll(0)
                cause = error.args[0] if event is None or event.error() is None else event.error()
                if cause.code() == self._kafka.KafkaError.GROUP_AUTHORIZATION_FAILED or time.monotonic() > deadline:
                    raise self._error(f"the group {self.group}: {cause.str()}") from None
        if failed := [each.error for each in found if each.error]:
            raise self._error(failed[0].str())
        return {each.partition: (each.offset, each.metadata or "") for each in found if each.offset >= 0}

    def commit(self, partition: int, offset: int, note: str) -> None:
        """Commit to the group, for lag monitors. A failure is only a warning, since the checkpoint is in the graph."""
        try:
            [done] = self._committer.commit(offsets=[self._at(partition, offset, note)], asynchronous=False)
            failure = done.error
        except self._kafka.KafkaException as error:
            failure = error.args[0]
        if failure:
            _log.warning("%s", self._error(f"the offset was not committed to the group {self.group}: {failure.str()}"))

    def messages(self, partition: int, start: int, end: int, count: int) -> Iterator[list[Any]]:
        """Those from `start` to before `end`, at most `count` at a time. Not every offset has one."""
        with self._faults():
            self._reader.assign([self._at(partition, start)])
            try:
                yield from self._consumed(partition, start, end, count)
            finally:
                if "_reader" in vars(self):
                    self._reader.unassign()

    def close(self) -> None:
        for name in ("_reader", "_committer"):
            if (consumer := vars(self).pop(name, None)) is not None:
                consumer.close()

    def _consumed(self, partition: int, start: int, end: int, count: int) -> Iterator[list[Any]]:
        deadline = time.monotonic() + self._seconds
        while start < end:
            events = self._reader.consume(min(count, end - start), timeout=0.1)
            messages = [each for each in events if each.error() is None]
            notices = [each for each in events if each.error() is not None] if len(messages) < len(events) else []
            ends = [each.offset() for each in notices if each.error().code() == self._kafka.KafkaError._PARTITION_EOF]
            reached = max([start, *ends, *(each.offset() + 1 for each in messages[-1:])])
            if messages := messages if reached <= end else [each for each in messages if each.offset() < end]:
                yield messages
            for each in notices if reached < end else ():
                self._check(each.error(), partition, reached)
            if reached > start:
                start, deadline = reached, time.monotonic() + self._seconds
            elif time.monotonic() > deadline:
                cause = f": {self._last_error.str()}" if self._last_error else ""
                raise self._error(
                    f"partition {partition} gave nothing after offset {start} for {self._seconds:g} s{cause}"
                )

    def _check(self, error: Any, partition: int, offset: int) -> None:
        codes = self._kafka.KafkaError
        # The driver looks for its group's coordinator unasked, though fetching needs no group.
        if error.code() in (codes._PARTITION_EOF, codes.GROUP_AUTHORIZATION_FAILED):
            return
        failure = self._error(f"partition {partition}, after offset {offset}: {error.str()}")
        raise OutOfRange(str(failure), offset) if error.code() == codes._AUTO_OFFSET_RESET else failure

    @cached_property
    def _reader(self) -> Any:
        return self._consumer()

    @cached_property
    def _committer(self) -> Any:
        """Commits come from another thread than reads."""
        return self._consumer()

    def _consumer(self, overrides: Mapping[str, str] | None = None) -> Any:
        place = {"bootstrap.servers": self._servers, "group.id": self.group or "graph-assets"}
        hooks = {"logger": _driver_log, "error_cb": self._note}
        try:
            return self._kafka.Consumer(
                {**_DEFAULTS, **self._settings, **place, **_FIXED, **hooks, **(overrides or {})}
            )
        except self._kafka.KafkaException as error:
            raise ConfigError(Problem(f"topic {self.topic}", self._redacted(error.args[0].str()))) from None

    def _note(self, error: Any) -> None:
        if error.code() != self._kafka.KafkaError._ALL_BROKERS_DOWN:  # That one hides the cause.
            self._last_error = error

    def _refused(self) -> bool:
        codes = self._kafka.KafkaError
        return self._last_error is not None and self._last_error.code() in (codes._AUTHENTICATION, codes._SSL)

    def _at(self, partition: int, *offset_and_note: Any) -> Any:
        return self._kafka.TopicPartition(self.topic, partition, *offset_and_note)

    @cached_property
    def _seconds(self) -> float:
        given = self._settings.get(TIMEOUT, "")
        return int(given) / 1000 if given.isdecimal() else _SECONDS

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except self._kafka.KafkaException as error:
            raise self._error(error.args[0].str()) from None

    def _error(self, message: str) -> LoadError:
        return LoadError(f"topic {self.topic} at {self._servers}: {self._redacted(message)}")

    def _redacted(self, text: str) -> str:
        return redact(text, secrets_in(self._settings))
