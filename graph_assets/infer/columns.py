"""A column's type. Every cell is tried with the load's own conversion, so a guess rejects no row."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.infer.names import suggests_time
from graph_assets.plan.schema import TEXT, Cardinality, Scalar, Type
from graph_assets.plan.value_format import ListFormat, TimeFormat, ValueFormat
from graph_assets.sources.text.json_nested import as_json
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import mask
from graph_assets.transform.values import as_text, convert, split_list
from graph_assets.transform.values.cells import are_strings, is_time, matching, of_kind, plain
from graph_assets.transform.values.dates import shapes_of
from graph_assets.transform.values.patterns import COMMON_DAYS, COMMON_TIMES, locate, parse_pattern

SURE_NULLS = ("NULL", "\\N")  # The others, such as NA for Namibia, may be real text.
NULL_WORDS = (*SURE_NULLS, "null", "NA", "N/A", "n/a", "#N/A", "None", "NaN", "nan", "-", " ")
EPOCH = "timestamp"  # The date format of milliseconds since 1970.
LONG, DOUBLE, INSTANT = Type(Scalar.INT64), Type(Scalar.DOUBLE), Type(Scalar.INSTANT)
TIMES = (Scalar.INSTANT, Scalar.DATETIME, Scalar.DATE)
_WHOLE = "-?(?:0|[1-9][0-9]{0,14})"  # With a plus sign or a leading zero, it is a code and not an amount.
_TIMES_OF_DAY = (
    *COMMON_TIMES,
    *(f"{each}'['ZZZ']'" for each in COMMON_TIMES if "'T'" in each),
)  # As Java writes zones.
_MOST_SHAPES = 500
_DOUBLE_DIGITS = 17


@dataclass(frozen=True)
class Option:
    """One way to read a column."""

    type: Type
    every: str = ""  # A regex that every cell must match,
    some: str = ""  # and one that some cell must contain.
    decimal_mark: str = "."
    day: str = ""  # For dates in text: the pattern of the day, or EPOCH.
    patterns: tuple[str, ...] = ()  # The whole patterns that were needed.


def _options(name: str) -> list[Option]:
    """All the ways to read a column of this name, the preferred first."""
    dates = [Option(INSTANT, r"(?:.*\D)?[12][0-9]{3}.*", day=day) for day in COMMON_DAYS]
    timely = suggests_time(name)
    return [
        Option(Type(Scalar.BOOLEAN), "(?i:true|false)"),
        *(each for each in dates if timely or each.day != "yyyyMMdd"),
        *([Option(INSTANT, "0|-?[1-4]?[0-9]{4,12}", "[0-9]{12}", day=EPOCH)] if timely else []),
        Option(LONG, "0|-?[1-9][0-9]*"),
        Option(DOUBLE, rf"{_WHOLE}(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?", r"\."),
        Option(DOUBLE, f"{_WHOLE}(?:,[0-9]+)?", ",(?:[0-9]{1,2}|[0-9]{4,})$", ","),  # 1,234 could be a thousand.
        Option(Type(Scalar.UUID), "[-0-9a-fA-F]{36}"),
    ]


class Evidence:
    """The types that one column may still have, given the cells seen so far."""

    def __init__(self, name: str, declared: Type | None, *, all_text: bool, delimiter: str = ";") -> None:
        """`all_text`: the format has no types, so a string may be a number. `delimiter`: of declared lists."""
        self._name, self._all_text, self._delimiter = name, all_text, delimiter
        self.declared = declared
        self.null_words: set[str] = set()
        self._options = _options(name)
        if declared and declared.scalar not in TIMES:
            self._options = [Option(declared.element)]
        elif declared:
            self._options = [each for each in _options("date") if each.type == INSTANT]
        self._confirmed: set[str] = {""}
        self._elements: Evidence | None = None
        self._singles = self._typed_times = False

    def see(self, cells: pa.Array) -> None:
        cells = plain(cells).drop_null()
        if self._all_text and not self.declared and cells.type == pa.string():
            cells = _as_arrays(cells)
        if self.declared and self.declared.many:
            elements = split_list(cells, ValueFormat(lists=ListFormat(delimiter=self._delimiter))).values.flatten()
            self._see_singles(elements)
        elif len(cells) and (
            pa.types.is_list(cells.type) or (cells.type == MIXED and of_kind(cells, Json.ARRAY).all())
        ):
            self._elements = self._elements or Evidence(self._name, None, all_text=False)
            self._elements._see_singles(split_list(cells, ValueFormat()).values.flatten().drop_null())
        else:
            texts = as_text(cells, ValueFormat())
            words = mask(pc.is_in(texts, pa.array(["", *NULL_WORDS]))) & are_strings(cells)
            self.null_words |= set(texts.filter(words).unique().to_pylist()) - {""}
            self._see_singles(cells.filter(~words))

    def _see_singles(self, cells: pa.Array) -> None:
        if not len(cells):
            return
        self._singles = True
        strings = are_strings(cells)
        times = of_kind(cells, Json.TIME).all() if cells.type == MIXED else is_time(cells.type)
        self._typed_times |= bool(of_kind(cells, Json.TIME).any() if cells.type == MIXED else times)
        if times:
            self._options = [replace(each, day="") for each in self._options if each.type == INSTANT][:1]
        elif not self._all_text and strings.any():
            self._options = [each for each in self._options if each.type.scalar in (Scalar.INSTANT, Scalar.UUID)]
        # A few cells rule out most options cheaply.
        for some in (cells[:20], cells) if not times else ():
            texts = pc.utf8_trim_whitespace(as_text(some, ValueFormat()))
            self._options = [fit for each in self._options if (fit := self._fit(each, some, texts))]

    def _fit(self, option: Option, cells: pa.Array, texts: pa.Array) -> Option | None:
        if option.type == INSTANT and option.day != EPOCH and cells.type == MIXED:
            cells = cells.filter(~of_kind(cells, Json.TIME))
            texts = as_text(cells, ValueFormat())
            if not are_strings(cells).all():
                return None
        if option.every and matching(texts, option.every).null_count:
            return None
        if option.type == DOUBLE and option.every and _most_digits(texts) > _DOUBLE_DIGITS:
            return None
        if option.day not in ("", EPOCH):
            if not are_strings(cells).all() or (patterns := _patterns(option.day, texts)) is None:
                return None
            option = replace(option, patterns=tuple(dict.fromkeys(option.patterns + patterns)))
        times = TimeFormat(option.patterns, epoch_text=option.day == EPOCH)
        if convert(cells, option.type, ValueFormat(times, decimal_mark=option.decimal_mark)).faults:
            return None
        if pc.any(pc.match_substring_regex(texts, option.some)).as_py():
            self._confirmed.add(option.some)
        return option

    def options(self) -> list[Option]:
        """What is left, the best first. Text is always among them."""
        if self._elements and not self._singles:
            found = self._elements.options()
            return [replace(each, type=replace(each.type, cardinality=Cardinality.LIST)) for each in found]
        found = [self._exact(each) for each in self._options if each.some in self._confirmed and not self._elements]
        cardinality = self.declared.cardinality if self.declared else Cardinality.SINGLE
        found = [
            *(found if self._singles else []),
            Option(self.declared if self.declared and not self._singles else TEXT),
        ]
        return [replace(each, type=replace(each.type, cardinality=cardinality)) for each in found]

    def _exact(self, option: Option) -> Option:
        """Times are all tried as instants. Those without a time of day are dates, unless a header says otherwise."""
        scalar = self.declared.scalar if self.declared else Scalar.DATE
        if option.type != INSTANT or (
            scalar is Scalar.DATE and (option.patterns != (option.day,) or self._typed_times)
        ):
            return option
        return replace(option, type=Type(scalar))


def _as_arrays(texts: pa.Array) -> pa.Array:
    """The cells as JSON arrays, if all that are not empty spell one."""
    filled = texts.filter(pc.not_equal(texts, ""))
    if not len(filled) or not pc.all(pc.starts_with(filled, "[")).as_py():
        return texts
    return arrays if of_kind(arrays := as_json(filled), Json.ARRAY).all() else texts


def _most_digits(numbers: pa.Array) -> int:
    long = numbers.filter(pc.greater(pc.binary_length(numbers), _DOUBLE_DIGITS))
    digits = pc.ascii_trim(pc.replace_substring_regex(long, "[eE].*|[-.,]", ""), "0")
    return pc.max(pc.binary_length(digits)).as_py() or 0


def _patterns(day: str, texts: pa.Array) -> tuple[str, ...] | None:
    """A pattern for each shape of text, if there is one that starts with `day`."""
    shapes = shapes_of(texts).unique()
    if len(shapes) > _MOST_SHAPES:
        return None
    found = []
    for shape in shapes.to_pylist():
        pattern = next((day + time for time in _TIMES_OF_DAY if locate(parse_pattern(day + time), shape)), None)
        if pattern is None:
            return None
        found.append(pattern)
    return tuple(found)
