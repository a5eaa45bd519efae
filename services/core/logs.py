"""The rotating log. Modules write to it through ``logging.getLogger(__name__)``."""

import errno
import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from services.core.errors import UserError, is_out_of_memory
from services.core.paths import log_dir

FILE_BYTES = 2_000_000
OLD_FILES = 4

_PACKAGES = ("services", "ui", "main")
_log = logging.getLogger(__name__)


class _LogFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk must not turn every log line into a traceback on stderr."""


def start_logging(name: str = "lassowatch") -> None:
    """Log to ``name.log``. Libraries are left out: theirs can hold addresses with tokens in them.

    Give each kind of long-running process a name of its own, as Windows cannot rotate a shared file.
    """
    handler = _LogFile(
        log_dir() / f"{name}.log", maxBytes=FILE_BYTES, backupCount=OLD_FILES, encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    stop_logging()
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).addHandler(handler)
    # Without a handler of its own, the root logger prints the libraries' warnings on stderr.
    logging.basicConfig(handlers=[logging.NullHandler()])


def stop_logging() -> None:
    if handler := _handler():
        for package in _PACKAGES:
            logging.getLogger(package).removeHandler(handler)
        handler.close()


def explain(error: BaseException) -> str:
    """Log an error and return what to tell the user: its message, or where to find the details."""
    if isinstance(error, UserError):
        _log.warning("%s", error)
        return str(error)
    _log.error("Unexpected error", exc_info=error)
    if is_out_of_memory(error):
        return "There is not enough memory for these prices. Use fewer assets or a shorter history."
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full, so the output is incomplete."
    handler = _handler()
    details = f" The details are in {Path(handler.baseFilename)}." if handler else ""
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return f"Something unexpected went wrong ({cause}).{details}"


def _handler() -> _LogFile | None:
    return next(
        (each for each in logging.getLogger(_PACKAGES[0]).handlers if isinstance(each, _LogFile)), None
    )
