"""Failure files: a struct's rejects as text, in HugeGraph-Loader's form, which users may repair.

The ledger is the record and the file is derived from it, so a crash cannot make the two disagree for long.
The file's first line has a digest of the rest, which shows whether somebody has edited it.
"""

import codecs
import hashlib
import logging
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.durable import write_durably
from graph_assets.errors import LoadError
from graph_assets.loading.context import Context
from graph_assets.loading.failures.entries import Reject, Repairs, entries, repairs, row_of
from graph_assets.loading.ledger.entries import put_entries, read_entries
from graph_assets.loading.ledger.rejects import ADDED_BY_HAND, added_by_hand, in_order, with_cause
from graph_assets.plan.plan import Plan, Struct
from graph_assets.tables.batch import WHOLE_ROW
from graph_assets.tables.elements import KEY, mask
from graph_assets.tables.ledger import FAILURE_FILES, REJECTS, REPAIRS, Cause, FailureStage, digest
from graph_assets.targets.base import Graph

FORMAT_VERSION = 1

_log = logging.getLogger(__name__)
_HEAD = re.compile(rb'"?#### graph-assets failures v(\d+) graph=(\w+) until=(\d+) digest=(\w+)[^\n]*\n')
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_LONGEST_NAME = 150
_SLICE_ROWS = 10_000
_LARGE_BYTES = 1 << 20
_UNTRIED = "not loaded yet"


class FailureFile:
    """One struct's failure file: writes it from the ledger, and reads a user's edits back into that."""

    def __init__(self, plan: Plan, struct: Struct, graph_name: str) -> None:
        name = re.sub(
            r'[\x00-\x1f/\\:*?"<>|%]|^\.', lambda match: quote(match[0], safe="").replace(".", "%2E"), struct.id
        )
        if len(name.encode()) > _LONGEST_NAME:
            name = f"{name[:30]}-{digest(struct.id)}"
        self.path = plan.state_folder / "failure-data" / f"{name}.error"
        self._pipeline, self._struct, self._owner = plan.name, struct.id, digest(graph_name)[:12]
        self.kept = self.path.with_suffix(".edited")
        self._input, self._memory = struct.input, digest(plan.name, struct.id, "rows")
        self._published = digest(plan.name, struct.id, "published")
        self._mappings = [
            step.name_of(each) for step in plan.steps for each in step.mappings if step.struct.id == struct.id
        ]
        charset = codecs.lookup(struct.input.charset).name
        # Undecodable bytes must survive, and in the wide encodings they could not.
        self._charset = "utf-8" if charset.startswith("utf") else charset

    @property
    def edited(self) -> bool:
        content = self._read()
        return content is not None and _edited(content)

    @contextmanager
    def synced(self, context: Context, graph: Graph, lasting: Graph | None) -> Iterator[None]:
        """Keep the file in step with a load: store the user's edits before and after the block, then list the rejects.

        This happens after a fault too. Edits go into `lasting`, the real graph, even where `graph` is a stage.
        """

        def publish() -> None:
            if context.options.dry_run:
                return
            if (
                lasting and (self._file_stat() or self._read()) != seen
            ):  # It was saved meanwhile. The next run applies that.
                self.adopt_edits(lasting, context.warn)
            listed, paths = self.publish(graph), context.report.failure_files
            paths[:] = [each for each in paths if each != str(self.path)] + [str(self.path)] * listed

        seen: str | bytes | None = self._file_stat()
        if lasting and not self._is_current(lasting):
            content = self.adopt_edits(lasting, context.warn)
            seen = seen or content
        try:
            yield
        except BaseException:
            try:
                publish()
            except Exception as error:
                _log.info("%s is left for the next run to update: %s", self.path, error)
            raise
        publish()

    def publish(self, graph: Graph) -> bool:
        """Rewrite the file from the ledger's rejects. Returns whether it lists any row."""
        if self._is_current(graph):
            return True
        rejects = listed_in_file(read_entries(graph, REJECTS, pipeline=self._pipeline, struct=self._struct))
        if len(rejects):
            self._remember(graph, rejects["text"].to_pylist())
        if self._write(rejects) and (edition := self._cache_key(graph)):
            note = {KEY: self._published, "pipeline": self._pipeline, "adopted": edition}
            graph.write([put_entries(FAILURE_FILES, [note])])
        return bool(len(rejects))

    def _is_current(self, graph: Graph) -> bool:
        """Whether neither a large file nor its rejects have changed since it was written. Neither is read."""
        if (edition := self._cache_key(graph)) is None:
            return False
        return graph.find(FAILURE_FILES, pa.table({KEY: [self._published]}), ["adopted"])["adopted"].to_pylist() == [
            edition
        ]

    def _cache_key(self, graph: Graph) -> str | None:
        """Changes whenever the file or its rejects do. None if that cannot be told without reading them."""
        stamp = self._file_stat()
        version = stamp and graph.version(REJECTS, {"pipeline": self._pipeline, "struct": self._struct})
        return f"{stamp} {version}" if version else None

    def _file_stat(self) -> str | None:
        """The size and times of a large file.

        None for a small one, which is read instead: a coarse clock may miss an edit.
        """
        with suppress(OSError):
            if (stat := self.path.stat()).st_size >= _LARGE_BYTES:
                return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return None

    def _write(self, rejects: pa.Table) -> bool:
        """Returns whether there now is a file that lists them."""
        rejects = in_order(rejects)
        header = self.path.with_suffix(".header")
        try:
            if self.edited:
                self.path.replace(self.kept)  # A user's work is never overwritten.
            if not len(rejects):
                self.path.unlink(missing_ok=True)
                header.unlink(missing_ok=True)
                return False
            shown = rejects.select([KEY, "mapping", "split", "line", "stage", "column", "reason", "text"])
            body = b"".join(entries(row for some in shown.to_batches(_SLICE_ROWS) for row in some.to_pylist()))
            body = self._from_file(self._to_file(body))  # As it will read back.
            until, checksum = pc.max(rejects["time"]).as_py(), _checksum(body)
            head = f"#### graph-assets failures v{FORMAT_VERSION} graph={self._owner} until={until} digest={checksum}\n"
            write_durably(self.path, self._to_file(head.encode() + body))
            if self._input.has_header_file and (row_format := rejects["layout"][0].as_py()):
                write_durably(header, row_format.encode())
        except OSError as error:
            _log.warning("%s cannot be written: %s", self.path, error.strerror)
            return False
        return True

    def adopt_edits(self, graph: Graph, warn: Callable[[str], None]) -> bytes | None:
        """Store a user's repairs, removals and additions in the ledger, only once. Returns the file's content."""
        try:
            content = self._read()
        except OSError as error:
            raise LoadError(f"{self.path} cannot be read: {error.strerror}") from error
        if content is not None and _edited(content):
            self._adopt(content, graph, warn)
        return content

    def _adopt(self, content: bytes, graph: Graph, warn: Callable[[str], None]) -> None:
        head = _HEAD.match(content)
        if head and int(head[1]) > FORMAT_VERSION:
            raise LoadError(f"{self.path} is from a later release. Upgrade graph-assets to read it.")
        if head and head[2].decode() != self._owner:
            warn(f"{self.path} was written for another graph, so its edits are kept aside, unused")
            return
        adopted = set(read_entries(graph, FAILURE_FILES, pipeline=self._pipeline)["adopted"].to_pylist())
        if (whole := digest(self._struct, _checksum(content))) in adopted:
            warn(f"the edits in {self.path} were taken in by an earlier run")
            return
        stored = listed_in_file(read_entries(graph, REJECTS, pipeline=self._pipeline, struct=self._struct)).to_pylist()
        # A later reject was never in this file, so its absence means nothing.
        listed = [row for row in stored if not head or row["time"] <= int(head[3])]
        found = repairs(content, listed, self._input)
        additions = _addition_ids(found.added, digest(self._struct, head[4].decode()) if head else whole)
        # Without its first line, only its rows show that a file is an old copy.
        old = set() if head else set(self._remembered(graph).tolist())
        fresh = {name: text for name, text in additions.items() if name not in adopted and _row_hash(text) not in old}
        if outdated := found.outdated + len(additions) - len(fresh):
            why = "they were taken in before, or the graph was cleared or their input read again"
            warn(f"{outdated:,} of the rows in {self.path} are left out: {why}. The file is kept as {self.kept.name}")
        notes = [
            {KEY: digest(self._pipeline, name), "pipeline": self._pipeline, "adopted": name} for name in (whole, *fresh)
        ]
        edits = self._edits(found, list(fresh.values()), listed)
        originals = {row_of(row[KEY]): row["text"] for row in listed}
        originals |= {e[KEY]: e["original"] for e in read_entries(graph, REPAIRS, pipeline=self._pipeline).to_pylist()}
        kept = [row | {KEY: row_of(row[KEY]), "original": originals.get(row_of(row[KEY]))} for row in edits]
        untried = [row | {"cause": Cause.UNTRIED.value, "reason": _UNTRIED, "column": None} for row in edits]
        distinct = list({each[KEY]: each for each in kept}.values())
        graph.write([put_entries(REJECTS, untried), put_entries(REPAIRS, distinct), put_entries(FAILURE_FILES, notes)])
        self._remember(graph, filter(None, (row["text"] for row in edits)))

    def _edits(self, found: Repairs, added: list[bytes], listed: list[Reject]) -> list[Reject]:
        """The rejects with their new texts. A row that the user has given up has none."""
        places = list(dict.fromkeys((row["split"], row["line"]) for row in found.removed))
        if len(places) == len(added) and not found.changed:  # The same rows, repaired and without their comments.
            texts = dict(zip(sorted(places), added, strict=True))
            return [row | {"text": texts[row["split"], row["line"]]} for row in found.removed]
        return [
            *found.changed,
            *(row | {"text": None} for row in found.removed),
            *self._additions(added, found, listed),
        ]

    def _remember(self, graph: Graph, texts: Iterable[bytes]) -> None:
        known = self._remembered(graph)
        if len(rows := np.union1d(known, np.fromiter(map(_row_hash, texts), "<u8"))) > len(known):
            entry = {KEY: self._memory, "pipeline": self._pipeline, "rows": rows.astype("<u8").tobytes()}
            graph.write([put_entries(FAILURE_FILES, [entry])])

    def _remembered(self, graph: Graph) -> np.ndarray:
        """A hash of each row that the file has ever had."""
        found = graph.find(FAILURE_FILES, pa.table({KEY: [self._memory]}), ["rows"])
        return np.frombuffer(found["rows"][0].as_py() if len(found) else b"", "<u8")

    def _additions(self, texts: list[bytes], found: Repairs, listed: list[Reject]) -> list[Reject]:
        # Rows that lost their comments still belong to the mappings that rejected them.
        mappings = list(dict.fromkeys(row["mapping"] for row in found.removed)) or self._mappings
        row_format = next((row["layout"] for row in (*found.removed, *listed)), None) or self._header()
        start = time.time_ns() // 1000  # Line numbers that no earlier addition has.
        return [
            self._added(each, line, text, row_format) for line, text in enumerate(texts, start) for each in mappings
        ]

    def _added(self, mapping: str, line: int, text: bytes, row_format: str) -> Reject:
        return {
            KEY: f"{added_by_hand(self._pipeline, mapping)}:{line}:{WHOLE_ROW}",
            "pipeline": self._pipeline,
            "struct": self._struct,
            "mapping": mapping,
            "split": ADDED_BY_HAND,
            "line": line,
            "element": WHOLE_ROW,
            "stage": FailureStage.READ.value,
            "text": text,
            "layout": row_format,
            "time": time.time_ns(),
        }

    def _header(self) -> str:
        header = self.path.with_suffix(".header")
        return header.read_text(encoding="utf-8", errors="replace") if header.exists() else ""

    def _read(self) -> bytes | None:
        try:
            data = self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        data = data.removeprefix(codecs.BOM_UTF8) if self._charset == "utf-8" else data
        if data.startswith(_BYTE_ORDER_MARKS):  # Read as it is, every row would look deleted, and so be given up.
            raise LoadError(f"{self.path} was saved in another encoding than {self._charset}. Save it in that again")
        return self._from_file(data)

    def _from_file(self, data: bytes) -> bytes:
        return data.decode(self._charset, "surrogateescape").encode("utf-8", "surrogateescape")

    def _to_file(self, data: bytes) -> bytes:
        return data.decode("utf-8", "surrogateescape").encode(self._charset, _KEEP_BYTES)


def listed_in_file(rejects: pa.Table) -> pa.Table:
    """Only a row that has failed, and whose text is known, can be repaired."""
    return rejects.filter(mask(rejects["text"].is_valid()) & ~with_cause(rejects, Cause.WAITING))


def _row_hash(text: bytes) -> int:
    return int.from_bytes(hashlib.sha256(text.rstrip(b"\r\n")).digest()[:8], "little")


def _keep_bytes(error: UnicodeError) -> tuple[bytes, int]:
    """Undecodable bytes go back as they were. A message's character that the charset lacks becomes "?"."""
    assert isinstance(error, UnicodeEncodeError)
    point = ord(error.object[error.start])
    return bytes([point - 0xDC00]) if 0xDC80 <= point <= 0xDCFF else b"?", error.start + 1


_KEEP_BYTES = "graph_assets.keep_bytes"
codecs.register_error(_KEEP_BYTES, _keep_bytes)


def _addition_ids(texts: list[bytes], edition: str) -> dict[str, bytes]:
    """Stable ids for the rows added to one version of a file, so that saving it again adds nothing twice."""
    seen: Counter[bytes] = Counter()
    named = {}
    for text in texts:
        seen[text] += 1
        named[digest(edition, _checksum(text), str(seen[text]))] = text
    return named


def _edited(content: bytes) -> bool:
    head = _HEAD.match(content)
    return head is None or head[4].decode() != _checksum(content[head.end() :])


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
