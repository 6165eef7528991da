"""Whether two versions of an element are the same."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Cardinality, Label
from graph_assets.tables import groups
from graph_assets.tables.elements import arrow_schema, as_array, conform, identity, mask


def same_elements(label: Label, old: pa.Table, new: pa.Table) -> np.ndarray:
    """Row by row, for two tables of the same identities. A missing column is null."""
    fields = [each for each in arrow_schema(label) if each.name not in identity(label)]
    same, types = np.ones(len(new), bool), label.types
    if fields:
        old, new = conform(old, fields), conform(new, fields)
    for name in (each.name for each in fields):
        unordered = name in types and types[name].cardinality is Cardinality.SET
        same &= same_values(as_array(old[name]), as_array(new[name]), unordered=unordered)
    return same


def same_values(old: pa.Array, new: pa.Array, *, unordered: bool = False) -> np.ndarray:
    """Unlike ==, this holds for two nulls or two NaNs, and looks inside lists and structs."""
    both_null = mask(pc.and_(old.is_null(), new.is_null()))
    if pa.types.is_list(old.type):
        same = mask(pc.equal(old.value_lengths(), new.value_lengths())).copy()
        rows = np.flatnonzero(same)
        old, new = old.take(rows), new.take(rows)
        parents, items = old.value_parent_indices().to_numpy(), [old.flatten(), new.flatten()]
        if unordered and len(parents):
            both = pa.concat_arrays(items)
            codes, _ = groups.number(both.flatten() if pa.types.is_struct(both.type) else [both])
            items = [pa.array(each[np.lexsort((each, parents))]) for each in np.split(codes, 2)]
        same[rows[parents[~same_values(*items)]]] = False
    elif pa.types.is_struct(old.type):
        same = np.logical_and.reduce([same_values(*pair) for pair in zip(old.flatten(), new.flatten(), strict=True)])
    else:
        same = mask(pc.equal(old, new))
        if pa.types.is_floating(old.type):
            same = same | mask(pc.and_(pc.is_nan(old), pc.is_nan(new)))
    return same | both_null
