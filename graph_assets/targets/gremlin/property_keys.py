"""Finds a property key that holds each property unchanged.

JanusGraph gives a key one type and cardinality for the whole graph and for good, and converts other values without a
word: under a String key, a Date becomes "Wed May 01 ...". Bytecode cannot read its schema, so a key is probed: one
transaction adds an element with a sample value, reads it and drops it. That also creates a new key with the right type.
"""

import datetime
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gremlin_python.process.graph_traversal import GraphTraversalSource, __
from gremlin_python.statics import long

from graph_assets.errors import LoadError
from graph_assets.plan.schema import TEXT, Kind, Label, Scalar, Schema, Type
from graph_assets.targets.gremlin.names import AS_JSON, ID, OURS, substitute
from graph_assets.targets.gremlin.traversals import STORED
from graph_assets.targets.remote import Refused

_log = logging.getLogger(__name__)
_DATE = datetime.datetime(1971, 2, 3, 4, 5, 6, 500_000)
# An Integer key passes for a long, and a Float key for a float: the server then refuses a long that is too large.
_SAMPLES: dict[Scalar, Any] = {
    Scalar.BOOLEAN: True,
    **dict.fromkeys((Scalar.INT8, Scalar.INT32), -113),
    **dict.fromkeys((Scalar.INT64, Scalar.UINT32), long(-113)),
    Scalar.FLOAT: -113.5,
    Scalar.DOUBLE: -113.1,
    **dict.fromkeys((Scalar.INSTANT, Scalar.DATETIME), _DATE),
}
_TEXT_SAMPLE = f"{OURS}probe"


class PropertyKeys:
    def __init__(self, g: GraphTraversalSource, run: Callable[..., list[Any]]) -> None:
        self._g, self._run = g, run
        self._chosen: dict[tuple[Kind, str, Type], str] = {}

    def create(self, schema: Schema) -> None:
        """Longs go first, so that a name which one label has as an int and another as a long gets the wider key."""
        wanted = [(label, name) for label in schema.labels for name in label.types]
        for label in schema.labels:
            # An edge label cannot be made once a key has its name. Ids of all types fit a String key.
            with suppress(Refused):
                self._keeps(label, ID, TEXT, _TEXT_SAMPLE)
        for label, name in sorted(wanted, key=lambda each: not isinstance(_sample(each[0].types[each[1]]), long)):
            self.key(label, name)

    def key(self, label: Label, name: str) -> str:
        """The property's own name if that key fits, or else its substitute. A key never changes, so nor does this."""
        of = label.types[name]
        if (label.kind, name, of) not in self._chosen:
            self._chosen[label.kind, name, of] = self._choose(label, name, of)
        return self._chosen[label.kind, name, of]

    def _choose(self, label: Label, name: str, of: Type) -> str:
        sample, other, converts = _sample(of), substitute(label.kind, name, of), False
        try:
            if self._keeps(label, name, of, sample):
                return name
            converts = True
        except Refused as refusal:
            if "uniqueness" in str(refusal):  # Some element has the sample as its value, so the type is right.
                return name
        with suppress(Refused):
            if self._keeps(label, other, of, long(sample) if type(sample) is int else sample):
                _log.warning(
                    "the server's key %r cannot hold the %s of %s, which is stored as %r", name, of, label, other
                )
                return other
        if converts:
            raise LoadError(
                f"the server's key {name!r} would change the {of} values of {label}, and it makes no new keys. "
                "Give the property the key's type, or another name."
            )
        return name  # A strict schema refuses the probe itself. It will say what it thinks of each row.

    def _keeps(self, label: Label, key: str, of: Type, sample: Any) -> bool:
        if label.kind is Kind.VERTEX:
            element = self._g.add_v(label.name).property(STORED[of.cardinality], key, sample)
            vertex = __.identity()
        else:
            sample = "[]" if key.startswith(AS_JSON) else [sample] if of.many else sample
            loop = self._g.add_v().as_("v").add_e(label.name).to("v")
            element, vertex = loop.property(key, sample), __.out_v()
        [found] = self._run(element.union(__.values(key), vertex.drop()).fold(), of_rows=True)
        return found == [sample] and isinstance(found[0], float) == isinstance(sample, float)


def _sample(of: Type) -> Any:
    return _SAMPLES.get(of.scalar, _TEXT_SAMPLE)
