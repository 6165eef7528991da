"""JanusGraph's edge ids, which are a custom type of GraphBinary that the driver cannot read."""

from typing import IO, Any

import numpy as np

_EDGE_ID = "janusgraph.RelationIdentifier"
_NUMBER, _TEXT = b"\0", b"\1"  # Marks the kind of a vertex id, since JanusGraph 1.0.


class CustomType:
    """Reads an edge id as the text that JanusGraph prints for it, and also accepts in `g.E(...)`."""

    @staticmethod
    def objectify(buffer: IO[bytes], *_: Any) -> str | None:
        name = buffer.read(int.from_bytes(buffer.read(4))).decode()
        if name != _EDGE_ID:
            raise ValueError(name)
        buffer.read(4)  # The type's number.
        if buffer.read(1) == b"\1":
            return None
        source, label, edge, target = _vertex(buffer), _number(buffer), _number(buffer), _vertex(buffer)
        return f"{edge}-{source}-{label}-{target}"


def _number(buffer: IO[bytes]) -> str:
    return np.base_repr(int.from_bytes(buffer.read(8)), 36).lower()


def _vertex(buffer: IO[bytes]) -> str:
    kind = buffer.read(1)
    if kind == _NUMBER:
        return _number(buffer)
    if kind != _TEXT:
        raise ValueError(f"{_EDGE_ID} of a version before 1.0")
    text = bytearray(buffer.read(1))
    while text[-1] < 0x80:  # ASCII, with the high bit set on the last character.
        text.append(buffer.read(1)[0])
    text[-1] -= 0x80
    return f"S{text.decode()}"
