"""Where lassowatch keeps its files. Each folder is made when first asked for."""

import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import PlatformDirs

from services.core.errors import UserError

HOME_VARIABLE = "LASSOWATCH_HOME"
_USUAL = PlatformDirs("lassowatch", appauthor=False)


def config_dir() -> Path:
    """For the user's choices."""
    return _folder(_USUAL.user_config_path)


def data_dir() -> Path:
    """For what monitoring records."""
    return _folder(_USUAL.user_data_path)


def log_dir() -> Path:
    return _folder(_USUAL.user_log_path)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file whole or not at all. Only the user can read the new one. Raises OSError."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
