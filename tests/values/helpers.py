import pyarrow as pa

from graph_assets.plan.schema import Scalar, Type
from graph_assets.plan.value_format import ValueFormat
from graph_assets.tables.chunk import MIXED
from graph_assets.transform.values import convert
from graph_assets.transform.values.cells import kind_of_json

BAD = "<rejected>"


def converted(cells, to, **value_format):
    """The values as a list, with BAD for each fault."""
    values, faults = _convert(cells, to, value_format)
    values.validate(full=True)
    assert not any(values[row].is_valid for row in faults)
    return [BAD if row in faults else value for row, value in enumerate(values.to_pylist())]


def fault(cell, to, **value_format):
    return _convert(cell if isinstance(cell, pa.Array) else [cell], to, value_format).faults[0]


def _convert(cells, to, value_format):
    cells = pa.array(cells, pa.string()) if isinstance(cells, list) else cells
    return convert(cells, to if isinstance(to, Type) else Type(Scalar(to)), ValueFormat(**value_format))


def json_cells(*texts):
    """MIXED cells from JSON texts that hold no escapes."""
    return pa.array([text and (text.strip('"'), kind_of_json(text)) for text in texts], MIXED)
