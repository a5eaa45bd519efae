"""The engine's memory as plain data. It is only a cache: whatever does not fit is refused."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from models.arrays import Floats
from services.core.settings import Settings
from services.engine.calendar import Calendar
from services.engine.snapshot import OpenBreak, ReferenceWindow

# Raise this when the meaning of any saved array changes.
VERSION = 4


@dataclass(frozen=True)
class CheckpointHeader:
    assets: tuple[str, ...]
    settings: Settings
    calendar: Calendar
    incidents: tuple[OpenBreak, ...]
    pinned_ms: tuple[int, int] | None
    version: int = VERSION


@dataclass(frozen=True)
class Checkpoint:
    header: CheckpointHeader
    arrays: list[Floats]
    pinned: ReferenceWindow | None


def arrays_in(memory: Any) -> Iterator[Floats]:
    """The arrays of nested tuples, in a fixed order."""
    if isinstance(memory, np.ndarray):
        yield memory
    else:
        for part in memory:
            yield from arrays_in(part)


def encode(checkpoint: Checkpoint) -> bytes:
    header = np.frombuffer(msgspec.json.encode(checkpoint.header), np.uint8)
    pinned = np.empty(0) if checkpoint.pinned is None else checkpoint.pinned.returns
    buffer = io.BytesIO()
    np.savez(buffer, header, pinned, *checkpoint.arrays)
    return buffer.getvalue()


def decode(saved: bytes) -> Checkpoint | None:
    """None if it is damaged, or from another version."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(saved)) as archive:
            text, pinned, *arrays = archive.values()
        header = msgspec.json.decode(text.tobytes(), type=CheckpointHeader)
    except (ValueError, EOFError, OSError, zipfile.BadZipFile, msgspec.DecodeError):
        return None
    window = None if header.pinned_ms is None else ReferenceWindow(pinned, *header.pinned_ms)
    return Checkpoint(header, arrays, window) if header.version == VERSION else None
