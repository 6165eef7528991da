"""Names that other programs can take."""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Label
from graph_assets.tables.elements import as_array
from graph_assets.transform.values.cells import joined


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """Numbered where a program that ignores letter case would take two for the same."""
    taken, chosen = {each.lower() for each in reserved}, []
    for name in names:
        candidate, number = name, 1
        while candidate.lower() in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken.add(candidate.lower())
        chosen.append(candidate)
    return chosen


def label_files(folder: Path, labels: Iterable[Label], suffix: str) -> dict[Label, Path]:
    """A file of its own for each label, inside `folder` whatever the label is called."""
    labels = list(labels)
    stems = distinct(f"{each.kind}_{re.sub(r'[^-0-9A-Za-z_一-鿿]', '_', each.name)[:60]}" for each in labels)
    return {label: folder / f"{stem}{suffix}" for label, stem in zip(labels, stems, strict=True)}


def node_ids(labels: pa.Array | str, keys: pa.Array) -> pa.Array:
    """`label:key`, for formats in which all vertices share one space of ids."""
    coded = (pa.array([labels]) if isinstance(labels, str) else as_array(labels)).dictionary_encode()
    prefixes = joined(pc.replace_substring(pc.replace_substring(coded.dictionary, "%", "%25"), ":", "%3A"), ":")
    return joined(prefixes[0] if len(prefixes) == 1 else prefixes.take(coded.indices), as_array(keys))
