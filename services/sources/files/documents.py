"""From what the user named (files, folders, archives) to the bytes of each file."""

import bz2
import glob
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

from services.core.errors import UserError
from services.core.limits import MAX_FILE_BYTES
from services.core.progress import Note

MAX_FILES = 50_000
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".feather", ".arrow", ".xlsx", ".xlsm", ".xls", ".ods")
LOOSE_SUFFIXES = (".txt", ".json", ".jsonl", ".ndjson")
"""A folder may hold these for other purposes too."""
PACKED_SUFFIXES = (".zip", ".gz", ".bz2", ".xz")
SUFFIXES = TABLE_SUFFIXES + LOOSE_SUFFIXES + PACKED_SUFFIXES

_STREAMS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_MAX_NESTING = 3
_TRUSTED_BYTES = 100_000_000


@dataclass(frozen=True)
class FoundFile:
    path: PurePath
    named: bool
    """The user named it, rather than its folder or archive."""


def list_files(paths: Sequence[str], note: Note) -> list[FoundFile]:
    return [
        FoundFile(each, named=each is path)
        for text in paths
        for path in _matches(text)
        for each in (_readable(_walk(path), path, note) if path.is_dir() else [path])
    ]


def open_file(entry: FoundFile, note: Note) -> Iterator[tuple[FoundFile, bytes]]:
    """The file itself, or each file packed in it."""
    try:
        yield from _unpack(entry, read_bytes(entry.path, MAX_FILE_BYTES), note, _MAX_NESTING)
    except _DAMAGE as error:
        raise UserError(f"The archive is damaged, incomplete or locked ({error}).") from error


def read_bytes(path: str | PurePath, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            _check_bytes(size := os.fstat(file.fileno()).st_size, limit)
            data = file.read(size if Path(path).is_file() else limit + 1)
    except OSError as error:
        raise UserError(f"It cannot be read: {error.strerror}.") from error
    _check_bytes(len(data), limit)
    return data


def _matches(text: str) -> list[Path]:
    """The paths that `text` names, with ~ and wildcards expanded: Windows leaves that to the program."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111  Path's own raises for "~name.csv"
    if text and os.path.exists(path):  # noqa: PTH110  Path's own raises where access is denied
        return [path]
    if matches := sorted(glob.glob(str(path))) if text else []:  # noqa: PTH207  the pattern may be absolute
        return [Path(match) for match in matches]
    raise UserError(f"There is no file or folder named {text!r}.")


def _walk(folder: Path) -> Iterator[PurePath]:
    def refuse(error: OSError) -> None:
        raise UserError(f"The folder {error.filename} cannot be read: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = sorted(
            name for name in folders if not _hidden(name) and not here.is_relative_to((here / name).resolve())
        )
        yield from (Path(parent, name) for name in sorted(files))


def _readable(paths: Iterator[PurePath], place: PurePath, note: Note) -> list[PurePath]:
    if len(found := list(islice(paths, MAX_FILES + 1))) > MAX_FILES:
        raise UserError(f"{place} holds too many files: the limit is {MAX_FILES:,}.")
    shown = [path for path in found if not _hidden(path.name) and path.suffix != ".CHECKSUM"]
    if not (kept := [path for path in shown if path.suffix.lower() in SUFFIXES]):
        raise UserError(f"{place} holds no price files (CSV, Excel, Parquet, Feather or JSON).")
    if others := [path.name for path in shown if path.suffix.lower() not in SUFFIXES]:
        note(f"{place}: left out {len(others):,} file(s) of other kinds, such as {others[0]}.")
    return kept


def _hidden(name: str) -> bool:
    """Whether it is a hidden or a lock file. An index symbol such as .SPX.csv is neither."""
    return name.startswith("~$") or (name.startswith(".") and not name[1:3].isupper()) or name == ".DS_Store"


def _unpack(entry: FoundFile, data: bytes, note: Note, nesting: int) -> Iterator[tuple[FoundFile, bytes]]:
    opener = next((opener for magic, opener in _STREAMS.items() if data.startswith(magic)), None)
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK\x03\x04") else None
    listed = archive.filelist if archive else []
    members = {PurePath(each.filename): each for each in listed if not each.is_dir()}
    _check_bytes(sum(member.file_size for member in listed), MAX_FILE_BYTES)
    inside = entry.path.with_suffix("") if entry.path.suffix.lower() in PACKED_SUFFIXES else entry.path
    if nesting and opener:
        yield from _unpack(replace(entry, path=inside), _inflate(opener(io.BytesIO(data))), note, nesting - 1)
    elif nesting and archive and not _WORKBOOK_PARTS & set(archive.namelist()):
        for path in _readable(iter(sorted(members)), entry.path, note):
            inner = FoundFile(inside / path, entry.named and len(members) == 1)
            yield from _unpack(inner, archive.read(members[path]), note, nesting - 1)
    else:
        yield entry, data


def _inflate(stream: IO[bytes]) -> bytes:
    """Read a packed stream. A large one is measured first, so that it never fills the memory."""
    start = stream.read(min(_TRUSTED_BYTES, MAX_FILE_BYTES))
    if not stream.read(1):
        return start
    _check_bytes(stream.seek(MAX_FILE_BYTES + 1), MAX_FILE_BYTES)
    stream.seek(0)
    return stream.read()


def _check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"It is too large: the limit is {limit // 10**6:,} MB a file, unpacked.")
