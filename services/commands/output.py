"""Progress and notes on stderr, and result files."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING

from tqdm import tqdm

from services.core.errors import UserError
from services.core.paths import user_file

if TYPE_CHECKING:
    from services.core.progress import Progress

_QUIET_S = 1.0


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(record.getMessage(), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Show slow work's progress, on a terminal only, and the sources' cautions meanwhile."""
    source_log, notes = logging.getLogger("services.sources"), _Notes(logging.WARNING)
    layout = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}"
    with tqdm(total=1.0, bar_format=layout, delay=_QUIET_S, leave=False, disable=None, miniters=0) as bar:

        def show(task: str, share: float) -> None:
            bar.set_description_str(task, refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        source_log.addHandler(notes)
        try:
            yield show
        finally:
            source_log.removeHandler(notes)


def refuse_overwriting(inputs: Sequence[str] | None, *outputs: Path | None) -> None:
    taken = {Path(path).resolve() for path in inputs or ()}
    for output in filter(None, outputs):
        if output.resolve() in taken and not output.is_char_device():
            raise UserError(f"{output} is named twice, so it would be overwritten. Choose another name.")
        taken.add(output.resolve())


def result_file(path: Path | None) -> AbstractContextManager[IO[bytes] | None]:
    """Replaces `path` only once the work has succeeded, but refuses a hopeless path before it begins."""
    return user_file(path) if path else nullcontext()
