"""What the database says of a table or a query, learnt without reading it through."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import sqlalchemy as sa

from graph_assets.environment import expand
from graph_assets.errors import LoadError, did_you_mean
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.sources.sql.database import Database, named_specs
from graph_assets.sources.sql.statements import Clause, Relation, column, verbatim
from graph_assets.sources.typed.columns import STRING, ColumnSpec, spec_of
from graph_assets.tables.ledger import digest

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Entry:
    """One of an input's tables or queries."""

    database: Database
    input: SqlInput
    name: str
    query: str = ""

    @cached_property
    def relation(self) -> Relation:
        select = () if [each.strip() for each in self.input.select] == ["*"] else self.input.select
        if self.query:
            return Relation(query=self.query)
        table = verbatim(self.name) if self.input.verbatim_tables else sa.table(self._found[1], schema=self._found[0])
        return Relation(table, select=select, where=self.input.where)

    @cached_property
    def columns(self) -> dict[str, ColumnSpec]:
        """Those that the mappings see."""
        return self._describe(self.relation, self.input)

    def column(self, name: str) -> tuple[Clause, ColumnSpec, int]:
        """A column that a setting names, in any letter case: its expression, spec and place."""
        names = list(self._own_columns)
        alike = [each for each in names if each == name] or [each for each in names if each.lower() == name.lower()]
        if len(alike) != 1:
            raise LoadError(f"{self.name} has no column {name!r}. {did_you_mean(name, names)}")
        return column(alike[0]), self._own_columns[alike[0]], names.index(alike[0])

    @property
    def origin(self) -> str:
        """Changes when another database, table or condition is read."""
        return digest(self.database.name, self._schema or "", self.query, self.input.where or "")

    @cached_property
    def key_names(self) -> list[str]:
        """The columns of `row_key`, or else of the primary key, if this is a table that has one."""
        if self.input.row_key or self._stored is None:
            return list(self.input.row_key)
        with self.database.connect() as connection:
            return sa.inspect(connection).get_pk_constraint(self._stored[1], self._stored[0])["constrained_columns"]

    @property
    def key(self) -> list[Clause]:
        return [self.column(each)[0] for each in self.key_names]

    @cached_property
    def tie_breakers(self) -> list[Clause]:
        """What orders the rows that share a cursor value, the same way each time and with new ones last if it can."""
        if self.key:
            return self.key
        if self._stored and self.database.vendor.row_id and self._sorts_by(row_id := self.database.vendor.row_id):
            return [sa.literal_column(row_id)]
        simple = {name: spec for name, spec in self._own_columns.items() if not pa.types.is_nested(spec.arrow)}
        # Which text sorts is known only by trying: JSON and large objects do not.
        everything = [column(name) for name in simple]
        if self._sorts_by(*everything):
            return everything
        return [column(name) for name, spec in simple.items() if spec.arrow not in (STRING.arrow, pa.binary())]

    def has_rows(self, *conditions: Clause) -> bool:
        with self.database.run(self.relation.of(sa.literal_column("1").label("one")).where(*conditions).limit(1)) as r:
            return bool(r.fetch(1))

    def _sorts_by(self, *order: Clause | str) -> bool:
        clauses = [sa.literal_column(each) if isinstance(each, str) else each for each in order]
        with suppress(LoadError), self.database.run(self.relation.rows(sa.false(), order=clauses)):
            return True
        return False

    @cached_property
    def _own_columns(self) -> dict[str, ColumnSpec]:
        if not (self.relation.select or self.input.numbered):
            return self.columns
        return self._describe(replace(self.relation, select=()), replace(self.input, numbered=False))

    def _describe(self, relation: Relation, input: SqlInput) -> dict[str, ColumnSpec]:
        statement = relation.rows(sa.false()) if self.database.vendor.bills_queries else relation.rows()
        with self.database.run(statement if relation.table is None else statement.limit(_SAMPLE_ROWS)) as result:
            specs = named_specs(result.names, result.specs, input)
            sample = [] if all(specs.values()) else result.fetch(_SAMPLE_ROWS)
        return {name: spec or spec_of([row[at] for row in sample]) for at, (name, spec) in enumerate(specs.items())}

    @cached_property
    def _found(self) -> tuple[str | None, str]:
        if self._stored:
            return self._stored
        with self.database.connect() as connection:
            known = _names(sa.inspect(connection), self._schema)
        place = f" in the schema {self._schema!r}" if self._schema else ""
        raise LoadError(f"there is no table {self.name!r}{place}. {did_you_mean(self.name, known[:50])}".strip())

    @cached_property
    def _stored(self) -> tuple[str | None, str] | None:
        """The schema and name of the table, as the database spells them."""
        if self.query:
            return None
        parts = [each.strip('`"[] ') for each in self.name.split(".")]
        dotted = ".".join(parts[:-1]) or self._schema
        with self.database.connect() as connection:
            inspector = sa.inspect(connection)
            for schema, name in dict.fromkeys([(self._schema, self.name), (dotted, parts[-1])]):
                if len(alike := [each for each in _names(inspector, schema) if each.lower() == name.lower()]) == 1:
                    return schema, alike[0]
                with suppress(sa.exc.DBAPIError):  # Some databases refuse to look in a schema that they lack.
                    if inspector.has_table(name, schema):
                        return schema, name
        return None

    @property
    def _schema(self) -> str | None:
        return expand(self.input.schema) if self.input.schema else None


def _names(inspector: sa.Inspector, schema: str | None) -> list[str]:
    with suppress(sa.exc.DBAPIError):
        return [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    return []
