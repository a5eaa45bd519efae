"""A JSON file with a copy beside it, which several programs may share."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from services.core.errors import UserError
from services.core.paths import set_aside, write_atomically

FORMAT = 2

_Content = TypeVar("_Content")
_HEAD_BYTES = 64


class _Envelope(msgspec.Struct):
    format: int
    stamp: str
    """New with each write, since two quick writes can share a file time and a size."""
    content: msgspec.Raw


@dataclass(frozen=True)
class FileContents(Generic[_Content]):
    content: _Content | None
    """None if neither the file nor its copy holds any."""
    damage: str = ""
    """What was wrong with the file, in a sentence."""
    remains: bytes = b""
    """The damaged content, where the copy could not replace it."""


class MirroredFile(Generic[_Content]):
    """Reads and writes one typed value. Hold a lock around each call.

    All methods raise OSError, and `read` raises `UserError` for a newer format.
    """

    def __init__(self, path: Path, content_type: type[_Content]) -> None:
        self.path, self._copy, self._type = path, path.with_name(f"{path.name}.copy"), content_type
        self._seen: object = "never read"

    def has_changed(self) -> bool:
        """Whether the file differs from when it was last read or written here."""
        return self._signature() != self._seen

    def read(self) -> FileContents[_Content]:
        """Read the file, or its copy if it is damaged. A damaged file is kept under another name."""
        signature, raw = self._signature(), _bytes_of(self.path)
        content, cause = self._decode(raw)
        if content is not None:
            if _bytes_of(self._copy) != raw:
                self._write_copy(raw or b"")
            self._seen = signature
            return FileContents(content)
        spare = _bytes_of(self._copy)
        content, _ = self._decode(spare)
        damage = f"{self.path} was missing." if spare is not None else ""
        if raw is not None:
            damage = f"{self.path} could not be read ({cause}), and is kept as {set_aside(self.path).name}."
        self._seen = self._signature()
        return FileContents(content, damage, b"" if content is not None else raw or spare or b"")

    def write(self, content: _Content) -> None:
        envelope = _Envelope(FORMAT, secrets.token_hex(8), msgspec.Raw(msgspec.json.encode(content)))
        raw = msgspec.json.encode(envelope)
        write_atomically(self.path, raw)
        self._seen = self._signature()
        self._write_copy(raw)

    def _write_copy(self, raw: bytes) -> None:
        # The file itself is whole, so a failure here must not pass for its failure. A later read tries again.
        with suppress(OSError):
            write_atomically(self._copy, raw)

    def _decode(self, raw: bytes | None) -> tuple[_Content | None, str]:
        try:
            envelope = msgspec.json.decode(raw or b"", type=_Envelope)
            if envelope.format <= FORMAT:
                return msgspec.json.decode(envelope.content, type=self._type), ""
        except (ValueError, UserError) as error:
            return None, str(error) if raw else "it was empty"
        raise UserError(f"{self.path} is from a newer lassowatch, and is left as it is. Upgrade to use it.")

    def _signature(self) -> object:
        try:
            with self.path.open("rb") as file:
                status = self.path.stat()
                return status.st_mtime_ns, status.st_size, file.read(_HEAD_BYTES)
        except FileNotFoundError:
            return None


def _bytes_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
