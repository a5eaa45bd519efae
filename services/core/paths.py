"""Where lassowatch keeps its files. Folders are made when first asked for, and files are written whole."""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO

from platformdirs import PlatformDirs

from services.core.errors import UserError

HOME_VARIABLE = "LASSOWATCH_HOME"
_USUAL = PlatformDirs("lassowatch", appauthor=False)


def config_dir() -> Path:
    """The folder for the user's choices."""
    return _folder(_USUAL.user_config_path)


def data_dir() -> Path:
    """The folder for what monitoring records."""
    return _folder(_USUAL.user_data_path)


def log_dir() -> Path:
    return _folder(_USUAL.user_log_path)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file whole or not at all. Only the user can read the new one. Raises OSError."""
    with replacing(path, 0o600) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """A draft beside `path`, which takes its place once it is whole and on the disk. Raises OSError."""
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def user_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a result file that the user named. An earlier one stays until it is whole. Raises `UserError`."""
    try:
        if path.exists() and not os.access(path, os.W_OK):
            raise UserError(f"Cannot write {path}: it is read-only.")
        # A pipe or a device cannot be replaced, nor the file that a shell has put behind /dev/stdout.
        stream = re.match("/dev/(std|fd/)", str(path)) or (path.exists() and not path.is_file())
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666
        with path.open("ab") if stream else replacing(path.resolve(), mode) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def set_aside(path: Path) -> Path:
    """Rename a damaged file, so that a fresh one can take its place. Raises OSError."""
    return path.rename(path.with_name(f"{path.name}.damaged-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"))


def _folder(usual: Path) -> Path:
    folder = Path(os.environ.get(HOME_VARIABLE) or usual).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"The folder {folder} cannot be made ({error.strerror}). Set {HOME_VARIABLE} to one that can."
        ) from error
    return folder
