"""Helpers that read files as the loading loop does."""

import io
import random
import zipfile
from dataclasses import fields

import numpy as np

from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.inputs.text import TextLayout
from graph_assets.sources import source_for

_LAYOUT = {each.name for each in fields(TextLayout)}


def source_of(path, content=None, scope=None, **options):
    """A source for the path, where `content` is written first. The options are a TextLayout's or a FileInput's."""
    if content is not None:
        write(path, content)
    layout = TextLayout(**{name: options.pop(name) for name in _LAYOUT & set(options)})
    return source_for(FileInput(paths=(str(path),), layout=layout, **options), scope)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def chunks_of(source, position=None, rows=1000):
    return [chunk for split in source.splits() for chunk in source.read(split, position, rows)]


def rows_in(chunks):
    """Each row as a tuple of its cells, or else the reason why it has none."""
    found = []
    for chunk in chunks:
        assert len(chunk.cells) == len(chunk)
        for row, cells in enumerate(chunk.cells.to_pylist()):
            reason = chunk.faults.get(row) or chunk.skipped.get(row)
            assert not reason or set(cells.values()) <= {None}
            found.append(reason or tuple(cells.values()))
    return found


def read(path, content=None, **options):
    with source_of(path, content, **options) as source:
        return rows_in(chunks_of(source))


def lines_in(chunks):
    return [line for chunk in chunks for line in chunk.lines.tolist()]


def texts_in(chunks):
    return [text for chunk in chunks for text in chunk.texts(np.arange(len(chunk))).to_pylist()]


def end_of(chunks):
    return chunks[-1].position(len(chunks[-1]))


def zipped(data, **others):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"ports.csv": data, **others}.items():
            archive.writestr(name, content)
    return packed.getvalue()


NUMBERS = [(str(number),) for number in random.Random(1).sample(range(10**9), 60_000)]


LONG = "".join(f"{cell}\n" for (cell,) in [("n",), *NUMBERS]).encode()
