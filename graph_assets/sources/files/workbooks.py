"""Opens an Excel workbook within the limits, and chooses its sheet."""

import re
import warnings
import zipfile
from itertools import islice
from typing import IO, Any

import openpyxl

from graph_assets.errors import did_you_mean
from graph_assets.plan.inputs.text import TextLayout
from graph_assets.sources.files.compression import pieces
from graph_assets.sources.files.errors import Unreadable
from graph_assets.sources.files.header import SAMPLE_ROWS
from graph_assets.sources.text.limits import MAX_RECORD_BYTES

MAX_WORKBOOK_BYTES = 1 << 30
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_CELL_PARTS = re.compile(r"(?i).*(worksheets/[^/]*|sharedStrings)\.xml")
_ROW_OR_STRING = re.compile(rb"<(?:\w+:)?(?:row|si)[ />]")
# The built-in formats of dates and times in Chinese, Japanese, Korean and Thai Excel. openpyxl knows none of them.
_ASIAN_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}


def open_workbook(content: IO[bytes], archive: zipfile.ZipFile) -> Any:
    if sum(each.file_size for each in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise Unreadable(f"it unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 20} MiB. Save it as CSV")
    for part in archive.infolist():
        if part.file_size > MAX_RECORD_BYTES and _CELL_PARTS.fullmatch(part.filename):
            _check_rows(archive.open(part))
    with warnings.catch_warnings(action="ignore"):  # They are about styles.
        book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
    asian = {index for index, style in enumerate(book._cell_styles) if style.numFmtId in _ASIAN_DATE_FORMATS}
    book._date_formats = {*book._date_formats, *asian}  # openpyxl has no public way to add a format.
    return book


def _check_rows(xml: IO[bytes]) -> None:
    """Refuse a huge row or text before the XML parser holds it in memory."""
    size = 0
    for piece in pieces(xml):
        size = 0 if _ROW_OR_STRING.search(piece) else size + len(piece)
        if size > MAX_RECORD_BYTES:
            raise Unreadable(f"one of its rows is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")


def chosen_sheet(book: Any, layout: TextLayout) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if layout.sheet is None:
        return next((each for each in sheets.values() if each.sheet_state == "visible"), book.worksheets[0])
    if layout.sheet not in sheets:
        raise Unreadable(f"it has no sheet {layout.sheet!r}. {did_you_mean(layout.sheet, sheets)}")
    return sheets[layout.sheet]


def other_tables(book: Any, sheet: Any) -> list[str]:
    """The names of the other sheets that start with more than one filled row."""
    names = []
    for other in (each for each in book.worksheets if each is not sheet):
        other.reset_dimensions()
        rows = islice(other.iter_rows(values_only=True), SAMPLE_ROWS)
        if sum(any(cell is not None for cell in row) for row in rows) > 1:
            names.append(other.title)
    return names


def check_formulas(archive: zipfile.ZipFile, sheet: Any) -> None:
    """A program may save formulas without their results, which would then read as empty cells."""
    if any(map(_UNCALCULATED.search, pieces(archive.open(sheet._worksheet_path)))):
        raise Unreadable(
            f"the sheet {sheet.title!r} has formulas that were never calculated. Open the workbook and save it again"
        )
