"""Keeps Neo4j equal to the CSV files of vertices in a folder, with cocoindex. Arguments: the URL and the folder."""

import csv
import io
import os
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

os.environ["COCOINDEX_DISABLE_USAGE_TRACKING"] = "1"

import cocoindex as coco
from cocoindex.connectors import localfs, neo4j

GRAPH = coco.ContextKey[neo4j.ConnectionFactory]("graph")


@dataclass
class Person:
    id: str
    age: int
    score: float
    joined: date
    name: str


@coco.lifespan
async def connected(builder: coco.EnvironmentBuilder) -> AsyncIterator[None]:
    url = urlsplit(sys.argv[1])
    builder.settings.db_path = Path("cocoindex.db")
    builder.provide(
        GRAPH, neo4j.ConnectionFactory(f"bolt://{url.hostname}:{url.port}", auth=(url.username, url.password))
    )
    yield


@coco.fn(memo=True)
async def declare_file(file: Any, people: Any) -> None:
    rows = csv.reader(io.StringIO(await file.read_text()))
    next(rows)
    for id, age, score, joined, name in rows:
        people.declare_record(row=Person(id, int(age), float(score), date.fromisoformat(joined), name))


@coco.fn
async def declare_all(folder: Path) -> None:
    people = await neo4j.mount_table_target(GRAPH, "person", await neo4j.TableSchema.from_class(Person))
    await coco.mount_each(declare_file, localfs.walk_dir(folder).items(), people)


coco.App(coco.AppConfig(name="people"), declare_all, Path(sys.argv[2])).update_blocking()
