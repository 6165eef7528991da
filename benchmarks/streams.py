"""Debezium's events, as it sends them from PostgreSQL without schemas."""

from pathlib import Path

import yaml

from tests.sources.kafka.topics import Topic

TOPIC = "shop.public.staff"
_EVENT = (
    '{{"before":null,"after":{{"id":{0},"name":"Name {0}","boss":{1},"pay":{2},"hired":19783}},"source":{{'
    '"version":"3.7.1.Final","connector":"postgresql","name":"shop","ts_ms":1709251200000,"snapshot":"false",'
    '"db":"postgres","sequence":"[null,\\"{2}\\"]","schema":"public","table":"staff","txId":{2},"lsn":{2},"xmin":null}},'
    '"transaction":null,"op":"u","ts_ms":1709251200000}}'
)


def send_events(brokers: str, events: int, rows: int) -> None:
    """Each row is updated in turn."""
    producer = Topic.create(brokers, name=TOPIC).producer
    for lsn in range(events):
        id = lsn % rows
        producer.produce(TOPIC, _EVENT.format(id, (id + lsn // rows + 1) % rows, lsn), f'{{"id":{id}}}', id % 4)
        if lsn % 50_000 == 0:
            producer.flush()
    producer.flush()


def follow_events(folder: Path, brokers: str, events: int, rows: int) -> dict[str, list[int]]:
    """Write the pipeline. Returns the row that each of some queries must give after it."""
    struct = {
        "brokers": brokers,
        "topic": TOPIC,
        "changes": "debezium",
        "columns": {"id": "int", "boss": "int", "pay": "int", "hired": "date"},
        "vertices": [{"label": "Person", "key": "id", "properties": ["name", "pay", "hired"]}],
        "edges": [{"label": "BOSS", "from": {"Person": "id"}, "to": {"Person": "boss"}}],
    }
    (folder / "pipeline.yaml").write_text(yaml.safe_dump({"structs": {"staff": struct}}))
    pay = sum(range(events - rows, events))
    return {"SELECT count(*), sum(pay) FROM Person": [rows, pay], "SELECT count(*) FROM BOSS": [rows]}
