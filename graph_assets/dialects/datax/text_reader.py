"""txtfilereader: delimited text files."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from graph_assets.dialects.datax.blocks import Block, Choice, Encoding, Name, Some, Text
from graph_assets.dialects.datax.plugins import Context, Reader, ReaderOutput
from graph_assets.dialects.datax.stream_reader import ColumnType, constant
from graph_assets.dialects.datax.times import Pattern, with_pattern
from graph_assets.dialects.paths import resolve
from graph_assets.plan.binding import Column, Template
from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.plan.inputs.text import Header, Ragged, TextLayout
from graph_assets.plan.plan import RecordColumn

_MOST_COLUMNS = 100_000

_Character = Annotated[str, Field(min_length=1, max_length=1)]


class _Compress(Choice):
    NONE = ""
    GZIP = "gzip"
    BZ2 = "bzip2"
    ZIP = "zip"


class _CsvSettings(Block):
    use_text_qualifier: bool = True
    text_qualifier: _Character = '"'
    trim_whitespace: bool = True
    skip_empty_records: bool = True
    use_comments: bool = False
    comment: _Character = "#"
    escape_mode: int = Field(default=1, ge=1, le=2)
    delimiter: _Character | None = None
    record_delimiter: _Character | None = None
    use_custom_record_delimiter: bool = True
    safety_switch: Any = None
    capture_raw_record: Any = None

    @property
    def record_end(self) -> str | None:
        custom = self.use_custom_record_delimiter and self.record_delimiter not in ("\n", "\r")
        return self.record_delimiter if custom else None


class _TextColumn(Block):
    type: ColumnType
    index: int | None = Field(None, ge=0, lt=_MOST_COLUMNS)
    value: Text | None = None
    format: Annotated[Pattern | None, BeforeValidator(lambda text: text or None)] = None
    name: Any = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.index is None) == (self.value is None):
            raise ValueError('needs either "index" or "value"', "An index counts from 0; a value is a constant.")
        return self


class TextReader(Reader):
    path: Some[Name]
    column: Annotated[list[_TextColumn], BeforeValidator(lambda given: [] if given == ["*"] else given)] = []  # noqa: RUF012
    field_delimiter: Name = ","
    encoding: Encoding = "utf-8"
    compress: _Compress | None = None
    skip_header: bool = False
    null_format: Text = "\\N"
    csv_reader_config: _CsvSettings = Field(default_factory=_CsvSettings)
    file_format: Any = None

    @property
    def width(self) -> int | None:
        return len(self.column) or None

    def reading(self, context: Context, needed: int | None) -> ReaderOutput:
        if not self.csv_reader_config.skip_empty_records:
            context.warn(("csvReaderConfig", "skipEmptyRecords"), "empty lines are always skipped")
        layout = self._layout(None)
        if layout.record_delimiter and layout.record_delimiter in layout.delimiter + (layout.quote or ""):
            context.refuse(("csvReaderConfig", "recordDelimiter"), "must differ from the field delimiter and the quote")
        columns = self.column or [
            _TextColumn(type=ColumnType.STRING, index=index) for index in range(min(needed or 0, _MOST_COLUMNS))
        ]
        cells = max((column.index or 0) + 1 for column in columns) if columns else None
        input = FileInput(
            paths=tuple(resolve(path, context.path) for path in self.path),
            layout=self._layout(cells),
            encoding=self.encoding,
            compression=Compression[(self.compress or _Compress.NONE).name],
            recursive=True,
            exclude_folders="failure-data",  # A job named like its data's folder keeps its failure files there.
            must_match=True,
        )
        record = tuple(self._record_column(context, index, column) for index, column in enumerate(columns))
        return ReaderOutput((input,), record, () if record else (self.null_format,))

    def _layout(self, cells: int | None) -> TextLayout:
        csv = self.csv_reader_config
        return TextLayout(
            delimiter=csv.delimiter or self.field_delimiter,
            record_delimiter=csv.record_end,
            quote=csv.text_qualifier if csv.use_text_qualifier else None,
            backslash_escapes=csv.escape_mode == 2,
            trim_unquoted=csv.trim_whitespace,
            header=Header.DROPPED if self.skip_header else Header.NONE,
            names=tuple(map(str, range(cells))) if cells else None,
            ragged=Ragged.AT_LEAST if cells else Ragged.REJECT,
            skipped_line=f"{re.escape(csv.comment)}.*" if csv.use_comments else None,
        )

    def _record_column(self, context: Context, index: int, column: _TextColumn) -> RecordColumn:
        value_format = with_pattern(context.value_format, column.format)
        of = column.type.type(value_format)
        if column.value is None:
            return RecordColumn(str(index), Column(str(column.index)), of, value_format, (self.null_format,))
        try:
            if column.value != self.null_format:
                constant(column.value, of, value_format)
        except ValueError as error:
            context.refuse(("column", index, "value"), str(error))
        return RecordColumn(str(index), Template((column.value,)), of, value_format, (self.null_format,))
