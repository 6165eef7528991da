"""Random loads, and a plain row-by-row model of what they must do. It shares no logic with the engine."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from hypothesis import strategies as st

from graph_assets.plan.binding import Binding, Column, Endpoint, Field, Key, Operation, OperationColumn
from graph_assets.plan.inputs.files import FileInput
from graph_assets.plan.mapping import EndpointRule, Mapping, MissingEndpoint, Rule, Strategy, WriteRule
from graph_assets.plan.plan import InputKind, Plan, Struct, Transaction, Unit
from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Type

COLUMNS = ["op", "label", "key", "other", "alias", "source", "target", "n", "xs", "u"]
INT = Type(Scalar.INT32)
MARKERS = {each.name: each for each in Operation if each is not Operation.ADD}


@dataclass(frozen=True)
class Writer:
    """One mapping's choices."""

    key: str  # The column.
    operation: Operation | None  # None: the row's marker.
    n: Strategy
    xs: Strategy
    u: Strategy


@dataclass(frozen=True)
class Scenario:
    graph_wide: bool
    aliases: bool
    unique: bool
    keyed_edges: bool
    cardinality: Cardinality
    missing: MissingEndpoint
    unit: Unit
    vertex_writers: list[Writer]
    edge_writer: Writer
    loads: list[tuple[list[dict], list[dict]]]  # Rows of vertices and of edges.
    chunk_rows: int


@st.composite
def scenarios(draw):
    def writers(keys):
        return st.builds(
            Writer,
            st.sampled_from(keys),
            st.sampled_from([Operation.UPSERT] * 3 + [None, None, Operation.CREATE, Operation.CREATE_OR_SKIP]),
            st.sampled_from([Strategy[name] for name in ("SUM", "REPLACE", "OVERRIDE", "BIGGER", "SMALLER")]),
            st.sampled_from(
                [Strategy[name] for name in ("APPEND", "REPLACE", "OVERRIDE", "UNION", "INTERSECTION", "ELIMINATE")]
            ),
            st.sampled_from([Strategy.REPLACE, Strategy.OVERRIDE]),
        )

    random = Random(draw(st.integers()))
    choices = {
        "op": ["UPSERT"] * 6 + list(MARKERS) + ["DELETE", "?"],
        "label": "aaab",
        "key": [*"pqrspqrs", ""],
        "other": "pqrs",
        "alias": ["", "", *"1234"],
        "source": "pqrt",
        "target": "ppqt",
        "n": ["", "1", "-2", "5", "7", "3", "2147483640", "x", "2147483648"],
        "xs": ["", "[]", "1", "1|2", "2|2|3", "3|1"],
        "u": ["", *"ijkl"],
    }

    def rows():
        return [{name: random.choice(choices[name]) for name in COLUMNS} for _ in range(draw(st.integers(1, 14)))]

    graph_wide = draw(st.booleans())
    return Scenario(
        graph_wide=graph_wide,
        aliases=graph_wide and draw(st.booleans()),
        unique=not graph_wide and draw(st.booleans()),
        keyed_edges=draw(st.booleans()),
        cardinality=draw(st.sampled_from([Cardinality.LIST, Cardinality.SET])),
        missing=draw(st.sampled_from([MissingEndpoint.REJECT, MissingEndpoint.KEEP])),
        unit=draw(st.sampled_from([Unit.CHUNK, Unit.CHUNK, Unit.RUN, Unit.SPLIT])),
        vertex_writers=draw(st.lists(writers(["key", "other"]), min_size=1, max_size=2)),
        edge_writer=draw(writers(["key"])),
        loads=[(rows(), rows()) for _ in range(2)],
        chunk_rows=draw(st.sampled_from([100, 100, 3, 5])),
    )


@dataclass(frozen=True)
class FixedBinder:
    binding: Binding

    def bind(self, mapping, columns, schema):
        return self.binding


def plan_of(scenario, folder, load):
    """The Plan of one of the scenario's loads, whose files it writes."""
    structs = []
    for kind, rows, writers in zip(
        (Kind.VERTEX, Kind.EDGE), load, (scenario.vertex_writers, [scenario.edge_writer]), strict=True
    ):
        path = Path(folder, f"{kind}.csv")
        path.write_text("\n".join(",".join(row) for row in [COLUMNS, *(row.values() for row in rows)]) + "\n")
        mappings = tuple(_mapping(scenario, kind, index, each) for index, each in enumerate(writers))
        structs.append(Struct(str(kind), FileInput(paths=(str(path),)), mappings, kinds=(InputKind.LOG,)))
    return Plan("random", tuple(structs), Path(folder), transaction=Transaction(scenario.unit))


def _mapping(scenario, kind, index, writer):
    types = {"n": INT, "xs": Type(Scalar.INT64, scenario.cardinality), "u": TEXT}
    properties = tuple(Property(*each) for each in types.items())

    def key(column):
        return Key((Field("id", Column(column), TEXT),), skip_empty=True)

    if kind is Kind.VERTEX:
        shape = {
            "label": Label(kind, "a", properties, id_type=TEXT, graph_wide=scenario.graph_wide),
            "label_from": Column("label"),
            "key": key(writer.key),
            "alias": Field("alias", Column("alias"), Type(Scalar.UINT64), nulls=("",)) if scenario.aliases else None,
            "alias_optional": True,
        }
    else:
        keyed = scenario.keyed_edges
        shape = {
            "label": Label(kind, "e", properties, id_type=TEXT if keyed else None, by_endpoints=not keyed),
            "key": key("key") if keyed else None,
            "source": Endpoint("a", key("source")),
            "target": Endpoint("a", key("target")),
        }
    binding = Binding(
        **shape,
        properties=tuple(Field(name, Column(name), of, nulls=("",)) for name, of in types.items()),
        marker=OperationColumn(Column("op"), MARKERS) if writer.operation is None else None,
    )
    return Mapping(
        f"m{index}",
        kind,
        None if kind is Kind.VERTEX else "e",
        FixedBinder(binding),
        write=WriteRule(
            writer.operation or Operation.UPSERT, strategies={name: getattr(writer, name) for name in types}
        ),
        endpoints=EndpointRule(scenario.missing),
        rules=(Rule("u", unique=True),) if scenario.unique else (),
    )


@dataclass
class Model:
    scenario: Scenario
    vertices: dict = field(default_factory=dict)  # By label and key: properties, and the alias under "~".
    edges: dict = field(default_factory=dict)  # By identity: properties, and the endpoints under "~".

    def load(self, vertex_rows, edge_rows):
        """Each mapping's count of rows loaded, skipped and rejected."""
        counts = [Counter() for _ in range(len(self.scenario.vertex_writers) + 1)]
        for row in vertex_rows:
            for count, writer in zip(counts, self.scenario.vertex_writers, strict=False):
                count[self._vertex(row, writer)] += 1
        for row in edge_rows:
            counts[-1][self._edge(row, self.scenario.edge_writer)] += 1
        return counts

    def elements(self):
        """As the tests reduce exported elements."""

        def shown(element):
            values = {name: value for name, value in element.items() if name != "~" and value is not None}
            if "xs" in values and self.scenario.cardinality is Cardinality.SET:
                values["xs"] = sorted(values["xs"])
            return values

        edges = {
            ("e", *each["~"], name if self.scenario.keyed_edges else None): each for name, each in self.edges.items()
        }
        return {name: shown(each) for name, each in (self.vertices | edges).items()}

    def _vertex(self, row, writer):
        name = (row["label"], row[writer.key])
        if not name[1]:
            return "skipped"
        operation, values = self._read(row, writer)
        if values is None:
            return "rejected"
        held = next((each for each in self.vertices if each[1] == name[1]), name) if self.scenario.graph_wide else name
        old = self.vertices.get(held)
        if verdict := _refusal(operation, old):
            return verdict
        if held != name:
            return "rejected"
        if operation is Operation.DELETE:
            del self.vertices[name]
            if name[0] == "a":
                self.edges = {key: each for key, each in self.edges.items() if name[1] not in each["~"]}
            return "loaded"
        alias, had = (row["alias"] or None) if self.scenario.aliases else None, old and old["~"]
        if alias and (had not in (None, alias) or any(v["~"] == alias for k, v in self.vertices.items() if k != name)):
            return "rejected"
        peers = [each for key, each in self.vertices.items() if key != name and key[0] == name[0]]
        return self._put(self.vertices, name, values, writer, alias or had, peers)

    def _edge(self, row, writer):
        ends = (row["source"], row["target"])
        name = row["key"] if self.scenario.keyed_edges else ends
        if not name:
            return "skipped"
        operation, values = self._read(row, writer)
        if values is None:
            return "rejected"
        needs_ends = not (operation is Operation.DELETE and self.scenario.keyed_edges)
        if (
            needs_ends
            and self.scenario.missing is MissingEndpoint.REJECT
            and any(("a", end) not in self.vertices for end in ends)
        ):
            return "rejected"
        old = self.edges.get(name)
        if verdict := _refusal(operation, old):
            return verdict
        if operation is Operation.DELETE:
            del self.edges[name]
            return "loaded"
        if old and old["~"] != ends:
            return "rejected"
        return self._put(self.edges, name, values, writer, ends, [v for k, v in self.edges.items() if k != name])

    def _read(self, row, writer):
        operation = MARKERS.get(row["op"]) if writer.operation is None else writer.operation
        if operation is Operation.DELETE:
            return operation, {}
        if operation is None or row["n"] in ("x", "2147483648"):
            return operation, None
        xs = [int(each) for each in row["xs"].strip("[]").split("|") if each] if row["xs"] else None
        if xs and self.scenario.cardinality is Cardinality.SET:
            xs = list(dict.fromkeys(xs))
        return operation, {"n": int(row["n"]) if row["n"] else None, "xs": xs, "u": row["u"] or None}

    def _put(self, store, name, values, writer, extra, peers):
        if self.scenario.unique and values["u"] and any(each["u"] == values["u"] for each in peers):
            return "rejected"
        old = store.get(name, dict.fromkeys(values))
        new = {each: self._combine(getattr(writer, each), old[each], values[each]) for each in values}
        if new["n"] is not None and not -(2**31) <= new["n"] < 2**31:
            return "rejected"
        store[name] = new | {"~": extra}
        return "loaded"

    def _combine(self, strategy, old, new):
        if strategy is Strategy.REPLACE or old is None:
            return new
        if new is None:
            return old
        if strategy is Strategy.APPEND and self.scenario.cardinality is Cardinality.SET:
            strategy = Strategy.UNION
        return {
            Strategy.OVERRIDE: lambda: new,
            Strategy.SUM: lambda: old + new,
            Strategy.APPEND: lambda: old + new,
            Strategy.BIGGER: lambda: max(old, new),
            Strategy.SMALLER: lambda: min(old, new),
            Strategy.UNION: lambda: list(dict.fromkeys(old + new)),
            Strategy.INTERSECTION: lambda: [each for each in dict.fromkeys(old) if each in new],
            Strategy.ELIMINATE: lambda: [each for each in old if each not in new],
        }[strategy]()


def _refusal(operation, old):
    if old is None:
        return "rejected" if operation in (Operation.UPDATE, Operation.DELETE) else None
    return {Operation.CREATE: "rejected", Operation.CREATE_OR_SKIP: "skipped"}.get(operation)
