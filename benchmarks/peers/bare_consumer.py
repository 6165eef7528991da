"""Reads a topic to its end and parses each message's key and value: python bare_consumer.py BROKERS TOPIC"""

import sys

import orjson
from confluent_kafka import Consumer, TopicPartition

brokers, topic = sys.argv[1:]
consumer = Consumer({"bootstrap.servers": brokers, "group.id": "bare", "fetch.queue.backoff.ms": 10})
partitions = [TopicPartition(topic, each, 0) for each in consumer.list_topics(topic).topics[topic].partitions]
left = sum(consumer.get_watermark_offsets(each)[1] for each in partitions)
consumer.assign(partitions)
while left:
    for message in consumer.consume(min(left, 2000), 1):
        orjson.loads(message.key())
        orjson.loads(message.value())
        left -= 1
consumer.close()
