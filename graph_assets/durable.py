"""Files that a crash cannot leave half written."""

import os
import secrets
from pathlib import Path


def write_durably(path: Path, data: bytes | memoryview) -> None:
    """After a crash or a power cut, the file is whole or as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
