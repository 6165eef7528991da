"""Input blocks as Inputs, and how each spells its values."""

from pathlib import Path

from graph_assets.dialects.hugegraph import struct as blocks
from graph_assets.dialects.paths import resolve
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.files import Compression, FileInput
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.sql import SqlInput
from graph_assets.plan.inputs.text import Format, Header, TextLayout
from graph_assets.plan.value_format import ListFormat, TimeFormat, ValueFormat

_COLUMNAR = {"ORC": Format.ORC, "PARQUET": Format.PARQUET}


def input_of(block: blocks.InputBlock, mapping: Path) -> Input:
    if isinstance(block, blocks.FileBlock):
        return _files(block, mapping)
    if isinstance(block, blocks.KafkaBlock):
        return KafkaInput(
            servers=block.bootstrap_server,
            topic=block.topic,
            group=block.group,
            layout=_layout(block, Header.NONE),
            start="oldest" if block.from_beginning else "newest",
            continuous=not block.early_stop,
        )
    assert isinstance(block, blocks.JdbcBlock)
    return SqlInput(
        vendor="postgres" if block.vendor == "POSTGRESQL" else block.vendor.lower(),
        urls=(block.url,),
        database=block.database,
        username=block.username,
        password=block.password,
        schema=block.db_schema or ("public" if block.vendor == "POSTGRESQL" else None),
        tables=(block.table,) if block.table and not block.custom_sql else (),
        queries=(block.custom_sql,) if block.custom_sql else (),
        where=block.where or None,
    )


def value_format_of(block: blocks.InputBlock) -> ValueFormat:
    lists = block.list_format or blocks.ListFormatBlock()
    times = TimeFormat(zone="local")  # As a JDBC driver reads a time that has no zone.
    if isinstance(block, blocks.TextBlock):
        formats = (block.date_format, *block.extra_date_formats)
        patterns = tuple(blocks.quoted_brackets(each) for each in formats if each != blocks.TIMESTAMP)
        times = TimeFormat(patterns=patterns, zone=block.time_zone, epoch_text=blocks.TIMESTAMP in formats)
    return ValueFormat(
        times=times,
        lists=ListFormat(
            start=lists.start_symbol,
            end=lists.end_symbol,
            delimiter=lists.elem_delimiter,
            ignored=tuple(lists.ignored_elems),
        ),
        true_words=("true", "1", "yes", "y"),
        false_words=("false", "0", "no", "n"),
        encoded_blobs=True,
        java_numbers=True,
    )


def _files(block: blocks.FileBlock, mapping: Path) -> FileInput:
    extensions = block.file_filter.extensions
    columnar = _COLUMNAR.get(block.compression)
    hdfs = isinstance(block, blocks.HdfsBlock)
    return FileInput(
        paths=(_hdfs_url(block.path) if hdfs else resolve(block.path, mapping),),
        layout=TextLayout(format=columnar) if columnar else _layout(block, Header.SHARED),
        encoding=blocks.codec_of(block.charset),
        compression=Compression.NONE if columnar else Compression(block.compression.lower()),
        extensions=None if "*" in extensions else tuple(each.removeprefix(".") for each in extensions),
        recursive=hdfs,
        include_folders=block.dir_filter.include_regex or None,
        exclude_folders=block.dir_filter.exclude_regex or None,
        connection=_hdfs_connection(block, mapping) if isinstance(block, blocks.HdfsBlock) else {},
    )


def _layout(block: blocks.FileBlock | blocks.KafkaBlock, header: Header) -> TextLayout:
    skipped = block.skipped_line.regex if block.skipped_line else None
    if block.format == "JSON":
        return TextLayout(format=Format.JSON, skipped_line=skipped)
    return TextLayout(
        delimiter=block.separator,
        quote='"' if block.format == "CSV" else None,
        header=header,
        names=tuple(block.header) if block.header else None,
        skipped_line=skipped,
    )


def _hdfs_url(path: str) -> str:
    """Without a host, the path is on the default file system of core-site.xml."""
    return path if "://" in path else f"hdfs:///{path.removeprefix('/')}"


def _hdfs_connection(block: blocks.HdfsBlock, mapping: Path) -> dict[str, str]:
    files = {"core_site_path": block.core_site_path, "hdfs_site_path": block.hdfs_site_path}
    connection = {}
    if (kerberos := block.kerberos_config) and kerberos.enable:
        files |= {"krb5_conf": kerberos.krb5_conf, "keytab": kerberos.keytab}
        connection["principal"] = str(kerberos.principal)
    return connection | {key: path if "${" in path else resolve(path, mapping) for key, path in files.items() if path}
