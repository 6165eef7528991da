"""Topics to test with."""

import uuid

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.text import Header, TextLayout

_PATIENCE = 120


class Topic:
    def __init__(self, servers, name):
        self.servers, self.name = servers, name
        self.settings = {"bootstrap.servers": servers, "log_level": 0}
        self.admin = AdminClient(self.settings)
        self.producer = Producer({**self.settings, "enable.idempotence": True})
        self.producer.list_topics(name, timeout=_PATIENCE)  # The mock cluster makes a topic on first mention.

    @classmethod
    def create(cls, servers, partitions=4, name=None):
        name, admin = (
            name or f"cargo-{uuid.uuid4().hex[:8]}",
            AdminClient({"bootstrap.servers": servers, "log_level": 0}),
        )
        admin.create_topics([NewTopic(name, partitions, 1)])[name].result(_PATIENCE)
        topic = cls(servers, name)
        topic.await_partitions(partitions)
        return topic

    def await_partitions(self, count):
        while len(self.producer.list_topics(self.name, timeout=_PATIENCE).topics[self.name].partitions) < count:
            self.producer.poll(0.05)

    def send(self, *values, partition=0, producer=None, **more):
        producer, failures = self.producer if producer is None else producer, []
        for value in values:
            value = value if value is None or isinstance(value, bytes) else str(value)
            producer.produce(self.name, value, partition=partition, on_delivery=lambda e, _: failures.append(e), **more)
        assert producer.flush(_PATIENCE) == 0 and not any(failures)

    def block(self, header):
        """As a HugeGraph mapping's input."""
        place = {"bootstrap_server": self.servers, "topic": self.name, "group": f"{self.name}-readers"}
        return {"type": "KAFKA", **place, "from_beginning": True, "format": "CSV", "header": header}

    def input(self, **settings):
        layout = TextLayout(header=Header.NONE, names=("n",))
        return KafkaInput(**{"servers": self.servers, "topic": self.name, "layout": layout, **settings})

    def hugegraph_input(self, *header, **settings):
        place = {"type": "kafka", "bootstrap_server": self.servers, "topic": self.name, "group": f"{self.name}-loader"}
        return {**place, "format": "CSV", "header": header, "from_beginning": True, "early_stop": True, **settings}

    def group_offset(self, group, *, move_to=None):
        """Of partition 0."""
        with Consumer({**self.settings, "group.id": group}) as consumer:
            if move_to is not None:
                consumer.commit(offsets=[TopicPartition(self.name, 0, move_to)], asynchronous=False)
            return consumer.committed([TopicPartition(self.name, 0)], timeout=_PATIENCE)[0].offset
