"""A PostgreSQL table of staff that keeps changing, and Debezium, which sends its changes to a real broker."""

from contextlib import ExitStack, contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import psycopg

from tests.servers.debezium import Debezium
from tests.servers.kafka import Kafka
from tests.servers.postgres import Postgres
from tests.sources.kafka.topics import Topic

EXAMPLE = Path(__file__).parents[2] / "mappings/staff-changes/pipeline.yaml"
_TABLE = """CREATE TABLE staff (
    id int PRIMARY KEY, name text, team text, boss int, pay numeric(10, 2), hired date, seen timestamptz, cv text
)"""
_IDS = 60
_SYLLABLES = ("ka", "lo", "mi", "ren", "su", "ta", "vo")


class Shop:
    def __init__(self, postgres, kafka, connection):
        self.postgres, self.kafka, self.sql, self._random = postgres, kafka, connection.execute, Random(1)

    def change(self):
        """One insert, update, change of key or delete. Returns what it was, in words."""
        random, ids = self._random, {id for (id,) in self.sql("SELECT id FROM staff")}
        id, other, roll = random.randrange(_IDS), random.randrange(_IDS), random.random()
        if id not in ids:
            self.insert(id)
            return f"{id} joins"
        if roll < 0.2:
            self.sql("DELETE FROM staff WHERE id = %s", [id])
            return f"{id} leaves"
        if roll < 0.5 and other not in ids:
            self.sql("UPDATE staff SET id = %s WHERE id = %s", [other, id])
            return f"{id} gets the id {other}"
        self.sql("UPDATE staff SET boss = %s, pay = pay + 1.25 WHERE id = %s", [other, id])
        return f"{id} now reports to {other}"

    def insert(self, id):
        random = self._random
        name, team = "".join(random.choices(_SYLLABLES, k=3)).title(), random.choice(("tea", "rope", "salt"))
        hired, seen = date(2020, 1, 1) + timedelta(id), datetime(2024, 1, 1, 0, 0, 0, id, UTC)
        cv = random.randbytes(random.choice((10, 6000))).hex()  # PostgreSQL stores a long one apart from its row.
        row = [id, name, team, random.randrange(_IDS), Decimal(random.randrange(10**6)) / 100, hired, seen, cv]
        self.sql(f"INSERT INTO staff VALUES ({', '.join(['%s'] * len(row))})", row)


@contextmanager
def running_shop(folder):
    with ExitStack() as stack:
        postgres, kafka = Postgres(folder / "postgres"), Kafka(folder / "kafka")
        for server in (postgres, kafka):
            stack.callback(server.discard)
            server.start()
        connection = stack.enter_context(psycopg.connect(postgres.url.replace("+psycopg", ""), autocommit=True))
        connection.execute(_TABLE)
        shop = Shop(postgres, kafka, connection)
        for id in range(0, _IDS, 3):  # For Debezium's first snapshot.
            shop.insert(id)
        Topic.create(kafka.url, name="shop.public.staff")
        debezium = Debezium(folder / "debezium", postgres, kafka)
        stack.callback(debezium.discard)
        debezium.start()
        yield shop
