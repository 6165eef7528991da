"""Resolves the rows of labels that share one space of keys: a label alone, or all the graph-wide ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.resolve.admission import ANY_SHAPE, NOBODY, OUTSIDER, Claim, Verdict, admit
from graph_assets.loading.resolve.effects import Admitted, Effect, effect_of
from graph_assets.loading.resolve.outcome import Outcome, Policy, properties_needed
from graph_assets.loading.resolve.strategies import Row, Uncombinable, combine_rows
from graph_assets.plan.binding import Operation
from graph_assets.plan.schema import Kind, Label
from graph_assets.tables import groups, keys
from graph_assets.tables.batch import MAPPING, OPERATION, PLACE_NAMES, ROW, failures, numpy_column
from graph_assets.tables.elements import ALIAS, AT, END_COLUMNS, KEY, arrow_schema, as_array, identity, mask
from graph_assets.tables.ledger import Cause, FailureStage
from graph_assets.targets.base import Graph

_LABEL = "~label"  # The index of a row's label in its family.


@dataclass(frozen=True)
class Member:
    """One label of a family, with its rows."""

    label: Label
    rows: pa.Table  # In order. It may have none: the label then only holds keys that others cannot take.


def resolve_family(graph: Graph, members: Sequence[Member], policies: Sequence[Policy], outcome: Outcome) -> None:
    """Add the changes and rejects of a family's rows to the outcome."""
    family = _Family(graph, members, policies)
    effects = family.resolve()
    if family.claims and any(len(each.failed) for each in effects):
        # A row that cannot be combined never took its unique values, which may change what later ones may do.
        effects = family.resolve(family.row_by_row_check())
    outcome.failed += [*family.refused, *(each.failed for each in effects)]
    outcome.applied += [each.applied for each in effects]
    outcome.changes += [each.change for each in effects]


class _Family:
    def __init__(self, graph: Graph, members: Sequence[Member], policies: Sequence[Policy]) -> None:
        self._graph, self._members, self._policies = graph, members, policies
        self.refused: list[pa.Table] = []  # The FAILURES of rows that were not admitted.
        label = members[0].label
        self._identity = identity(label)
        self._shape = [_LABEL, *(END_COLUMNS if label.kind is Kind.EDGE and not label.by_endpoints else ())]
        self._claimed = [ALIAS] if label.kind is Kind.VERTEX and label.graph_wide else []
        self._claimed += sorted({name for policy in policies for name in policy.unique})

        # What decides admission, for all labels together and in row order.
        parts = [self._head(index, member.rows) for index, member in enumerate(members)]
        heads = pa.concat_tables(parts, promote_options="permissive")
        self._order = np.arange(len(heads))
        if sum(bool(len(part)) for part in parts) > 1:
            self._order = np.lexsort((numpy_column(heads, MAPPING), numpy_column(heads, ROW)))
            heads = heads.take(self._order)
        self._heads = self._with_keys(heads)
        self._keys, self._count = groups.number(self._heads.select(self._identity).columns)
        self._stored = self._find_stored()

    def resolve(self, applies: Callable[[int, int], bool] | None = None) -> list[Effect]:
        verdicts = self._admit(applies)
        self._report(verdicts)
        unsorted = np.argsort(self._order) if len(self._members) > 1 else self._order
        effects, start = [], 0
        for index, member in enumerate(self._members):
            own, start = unsorted[start : start + len(member.rows)], start + len(member.rows)
            if len(own):
                rows = member.rows.set_column(member.rows.column_names.index(KEY), KEY, self._heads[KEY].take(own))
                stored = self._stored.filter(pc.equal(self._stored[_LABEL], index))
                admitted = Admitted(member.label, rows, self._keys[own], self._count, verdicts[own], stored)
                effects.append(effect_of(self._graph, admitted, self._policies))
        return effects

    def row_by_row_check(self) -> Callable[[int, int], bool]:
        """A function for `admit` that combines each row with its element as it goes, and says whether that worked."""
        wanted = self._heads.select(self._identity).take(groups.firsts(self._keys, self._count))
        elements: dict[int, Row] = {}
        rows = []
        for member in (each for each in self._members if len(each.rows)):
            types, rules = member.label.types, [policy.strategies(member.label) for policy in self._policies]
            found = self._graph.find(member.label, wanted, properties_needed(self._graph, member.label, self._policies))
            elements |= {each[AT]: dict.fromkeys(types) | each for each in found.to_pylist()}
            rows += [(types, rules[each[MAPPING]], each) for each in member.rows.select([MAPPING, *types]).to_pylist()]

        def applies(row: int, verdict: int) -> bool:
            key, (types, rule, values) = int(self._keys[row]), rows[self._order[row]]
            if verdict == Verdict.DELETE:
                elements.pop(key, None)
                return True
            try:
                elements[key] = combine_rows(types, rule, elements[key], values) if key in elements else values
            except Uncombinable:
                return False
            return True

        return applies

    def _head(self, index: int, rows: pa.Table) -> pa.Table:
        names = [*PLACE_NAMES, OPERATION, *self._identity, *self._shape[1:], *self._claimed]
        head = rows.select([name for name in dict.fromkeys(names) if name in rows.column_names])
        return head.append_column(_LABEL, pa.array(np.full(len(rows), index)))

    def _find(self, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        """`Graph.find` over all the labels, with _LABEL."""
        answers = []
        for index, member in enumerate(self._members):
            known = arrow_schema(member.label).names
            # Keys and aliases are unique in the family, but a property only in the label whose rule says so.
            asked = len(member.rows) or wanted.column_names[0].startswith("~")
            if asked and set(wanted.column_names) <= set(known):
                found = self._graph.find(member.label, wanted, [name for name in columns if name in known])
                answers.append(found.append_column(_LABEL, pa.array(np.full(len(found), index))))
        return pa.concat_tables(answers, promote_options="permissive")

    def _with_keys(self, heads: pa.Table) -> pa.Table:
        """Fill in missing keys: that of the stored vertex or earlier row with the same alias, or else the alias."""
        texts = as_array(heads[KEY])
        if texts.null_count and ALIAS in self._claimed:
            aliases = as_array(heads[ALIAS])
            asking = np.flatnonzero(mask(texts.is_null()) & mask(aliases.is_valid()))
            found = self._find(pa.table({ALIAS: aliases.take(asking)}), [KEY])
            answers = groups.lasts(asking[numpy_column(found, AT)], len(heads))
            known = as_array(found[KEY]).take(pa.array(answers, mask=answers < 0))
            named = np.flatnonzero(mask(aliases.is_valid()))
            codes, count = groups.number([aliases.take(named)])
            first = np.arange(len(heads))
            first[named] = named[groups.firsts(codes, count)[codes]]
            texts = pc.coalesce(texts, known, texts.take(first), keys.of_aliases(aliases))
        return heads.set_column(heads.column_names.index(KEY), KEY, texts)

    def _find_stored(self) -> pa.Table:
        """The stored elements that rows name. AT is the number of the key."""
        wanted = self._heads.select(self._identity)
        if self._count < len(wanted):
            wanted = wanted.take(groups.firsts(self._keys, self._count))
        return self._find(wanted, [*self._shape[1:], *self._claimed])

    def _admit(self, applies: Callable[[int, int], bool] | None) -> np.ndarray:
        heads, stored = self._heads, self._stored
        both = [pa.chunked_array([*heads[name].chunks, *stored[name].chunks]) for name in self._shape]
        shapes, _ = groups.number(both)
        stored_shapes = np.full(self._count, NOBODY)
        stored_shapes[numpy_column(stored, AT)] = shapes[len(heads) :]
        self.claims = [
            self._claim(name)
            for name in self._claimed
            if name in heads.column_names and heads[name].null_count < len(heads)
        ]
        operations, shapes = numpy_column(heads, OPERATION), shapes[: len(heads)]
        if len(self._members) == 1:  # A row that deletes an edge by its key need not know the endpoints.
            shapes = np.where(operations == Operation.DELETE, ANY_SHAPE, shapes)
        return admit(self._keys, operations, shapes, stored_shapes, self.claims, applies)

    def _claim(self, name: str) -> Claim:
        heads, stored = self._heads, self._stored
        values = as_array(heads[name]).drop_null().unique()
        held = np.full(self._count, NOBODY)
        held[numpy_column(stored, AT)] = _codes(stored[name], values)
        if name == ALIAS:  # An alias that no row asks for still bars its vertex from taking another.
            others = mask(stored[name].is_valid()) & (held[numpy_column(stored, AT)] == NOBODY)
            held[numpy_column(stored, AT)[others]] = len(values)
        found = self._find(pa.table({name: values}), [])
        outsiders = np.bincount(numpy_column(found, AT), minlength=len(values) + 1)
        holders = np.full(len(values) + 1, NOBODY)
        holding = np.flatnonzero(held != NOBODY)
        holders[held[holding]] = holding
        holders[outsiders > (holders != NOBODY)] = OUTSIDER
        mappings = numpy_column(heads, MAPPING)
        binds = np.array([name == ALIAS or name in policy.unique for policy in self._policies])
        clears = np.array([policy.replaces(name) for policy in self._policies])
        return Claim(
            name,
            _codes(heads[name], values),
            clears[mappings] & (name != ALIAS),
            binds[mappings],
            held,
            holders,
            name == ALIAS,
        )

    def _report(self, verdicts: np.ndarray) -> None:
        self.refused = []
        for verdict in np.unique(verdicts[verdicts > Verdict.SKIP]).tolist():
            rows = self._heads.filter(verdicts == verdict)
            cause, column, reasons = self._explain(verdict, rows)
            self.refused.append(failures(rows, FailureStage.INSERT, cause, column, reasons))

    def _explain(self, verdict: int, rows: pa.Table) -> tuple[Cause, str | None, pa.Array]:
        def quoting(before: str, column: str, after: str) -> pa.Array:
            texts = as_array(rows[column]) if column == KEY else keys.encode([rows[column]])
            return pc.binary_join_element_wise(f"{before} '", texts, f"' {after}", "")

        if verdict >= Verdict.CLAIMED:
            name = self.claims[verdict - Verdict.CLAIMED].name
            if name == ALIAS:
                return Cause.KEY_TAKEN, None, quoting("the key and the second key", ALIAS, "name different vertices")
            return Cause.FAILED_RULE, name, quoting("the value", name, "is not unique")
        cause, problem = {
            Verdict.TAKEN: (Cause.KEY_TAKEN, "exists already"),
            Verdict.ABSENT: (Cause.KEY_ABSENT, "does not exist"),
            Verdict.OTHER_SHAPE: (
                Cause.KEY_TAKEN,
                "exists with another label" + " or other endpoints" * (len(self._shape) > 1),
            ),
        }[Verdict(verdict)]
        if self._members[0].label.by_endpoints:
            ends = [as_array(rows[name]) for name in END_COLUMNS[1::2]]
            return (
                cause,
                None,
                pc.binary_join_element_wise("the edge from '", ends[0], "' to '", ends[1], f"' {problem}", ""),
            )
        return cause, None, quoting("the key", KEY, problem)


def _codes(column: pa.ChunkedArray, values: pa.Array) -> np.ndarray:
    return as_array(pc.index_in(column, values)).fill_null(NOBODY).to_numpy()
