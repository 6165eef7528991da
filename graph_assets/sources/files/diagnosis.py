"""Messages for a file that is not what its mapping says. Nothing here changes how a file is read."""

import codecs
import re

from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.plan.inputs.text import Format
from graph_assets.sources.files.errors import Unreadable

_SAMPLE_BYTES = 4096
_SIGNATURES: list[tuple[bytes, Compression | Format | str]] = [
    (rb"\x1f\x8b", Compression.GZIP),
    (rb"BZh[1-9]1AY&SY", Compression.BZ2),
    (rb"\xfd7zXZ\x00", Compression.XZ),
    (rb"\x5d\x00\x00", Compression.LZMA),
    (rb"\x78[\x01\x9c\xda](?=[\s\S]{0,200}[\x00-\x08])", Compression.DEFLATE),
    (rb"\x1f\x9d", Compression.Z),
    (rb"\x04\x22\x4d\x18", Compression.LZ4_FRAMED),
    (rb"\xff\x06\x00\x00sNaPpY", Compression.SNAPPY_FRAMED),
    (rb"\x28\xb5\x2f\xfd", Compression.ZSTD),
    (rb"PK\x03\x04[\s\S]{26}(?:\[Content_Types\]|_rels/|docProps/|xl/)", Format.XLSX),
    (rb"PK\x03\x04", Compression.ZIP),
    (rb"Obj\x01", Format.AVRO),
    (rb"PAR1\x15", Format.PARQUET),
    (rb"ORC(?=[\s\S]{0,200}[\x00-\x08])", Format.ORC),
    (rb"\xd0\xcf\x11\xe0", "it is an old or password-protected Excel workbook. Save it as a plain .xlsx or as CSV"),
    (rb"[\s\S]{257}ustar[\x00 ]", "it is a tar archive. Unpack it, and give the folder as the path"),
]


def actual_kind(start: bytes, declared: Compression | Format) -> str | None:
    """What the first bytes show a file to be, and the setting for it, if that is not what was declared."""
    kind = next((kind for signature, kind in _SIGNATURES if re.match(signature, start)), None)
    if kind is None or kind is declared:
        return None
    if isinstance(kind, Compression):
        return f"it is compressed with {kind}. Set compression: {kind} in pipeline.yaml"
    return f"its format is {kind}. Set format: {kind} in pipeline.yaml" if isinstance(kind, Format) else kind


def not_readable_as(declared: Compression | Format, start: bytes, error: Exception) -> Unreadable:
    """Why a compressed or binary file could not be opened or read to its end."""
    cause = actual_kind(start, declared)
    if not cause and not re.search(rb"[\x00-\x08\x0e-\x1f]", start):
        setting = "compression: none" if isinstance(declared, Compression) else "format: csv or json"
        cause = f"it is plain text. Set {setting} in pipeline.yaml"
    return Unreadable(f"it cannot be read as {declared}: {cause or f'it is cut short or damaged ({error})'}")


def check_text(start: bytes, input: FileInput) -> None:
    """Refuse bytes that are not text. The encoding is the declared one, and is never guessed."""
    if cause := actual_kind(start, input.layout.format):
        raise Unreadable(cause if input.compression is Compression.NONE else f"once unpacked, {cause}")
    if start.startswith(codecs.BOM_UTF8) and not codecs.lookup(input.encoding).name.startswith("utf-8"):
        raise Unreadable("it starts with UTF-8's byte order mark. Set encoding: utf-8 in pipeline.yaml")
    text = start[:_SAMPLE_BYTES].decode(input.encoding, "replace")
    if 8 * text.count("\0") > len(text) and "\0" not in input.layout.delimiter + (input.layout.record_delimiter or ""):
        raise Unreadable(f"it is full of NUL characters, so {undecodable(input.encoding)}")


def undecodable(encoding: str) -> str:
    """The fault of a row with bytes that its encoding does not have."""
    others = "utf-8" if codecs.lookup(encoding).name != "utf-8" else "windows-1252, gbk or utf-16"
    return f"it is not valid {encoding}; set the file's real encoding, such as {others}, as encoding in pipeline.yaml"
