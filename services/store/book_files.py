"""A market's book on disk, shared by every monitor and command of that market.

One file has what the user recorded, and another how far it has been followed. Each has a copy.
They are plain JSON and not SQLite, so that one damaged position spoils no other, and a person can read them.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from filelock import FileLock, Timeout

from services.book.changes import Add, BookChange, changed
from services.book.progress import BookProgress
from services.core.book import Book, Watch
from services.core.errors import UserError
from services.core.events.book import BookRestored, BookUnreadable
from services.core.paths import data_dir
from services.core.positions import Position
from services.sources.spec import ExchangeSource, Source
from services.store.format_1 import forget_old_positions, read_old_positions
from services.store.mirrored import FileContents, MirroredFile
from services.store.names import owner_name

_LOCK_WAIT_S = 10


class _Entries(msgspec.Struct):
    positions: list[msgspec.Raw] = []
    watches: list[msgspec.Raw] = []


class _Remains(msgspec.Struct):
    content: _Entries


class BookFiles:
    """Loads and saves a market's `book` and its `progress`. Use them from one thread, inside `locked`.

    What cannot be saved holds in memory, `problem` says why, and each later `locked` tries again. Replays
    start over on each launch, so their progress is never saved.
    """

    def __init__(self, source: Source) -> None:
        self.book, self.progress = Book(), BookProgress()
        self.problem = ""
        self.faults: list[BookRestored | BookUnreadable] = []
        """For the caller to take and to tell."""
        self._owner, self._keeps_progress = owner_name(source), isinstance(source, ExchangeSource)
        self._stem = data_dir() / ("book-" + re.sub(r"[^\w-]", "-", self._owner, flags=re.ASCII)[-80:])
        self._book_file = MirroredFile(self._stem.with_suffix(".json"), Book)
        self._progress_file = MirroredFile(self._stem.with_suffix(".progress.json"), BookProgress)
        self._lock = FileLock(self._stem.with_suffix(".lock"), timeout=_LOCK_WAIT_S)
        self._channel_locks: dict[str, FileLock] = {}
        self._unsaved_changes: list[BookChange] = []
        self._book_unsaved = self._progress_unsaved = False
        self._old_ids: list[str] | None = None
        """The positions of format 1 that are in `book` but still in their old place. None before looking."""
        self.unreadable = ""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Take in what others have saved, and save on leaving. Nobody else can do either meanwhile."""
        try:
            self._lock.acquire()
            self._read()
            self.unreadable = ""
        except (OSError, UserError) as error:
            self._note_unreadable(error)
        try:
            yield
            self.problem = self.unreadable or self._write()
        finally:
            self._lock.release()

    def change(self, change: BookChange) -> None:
        """Apply a change, to be saved on leaving `locked`. Raises `UserError` where it does not fit."""
        self.book = changed(self.book, change)
        self._unsaved_changes.append(change)
        self._book_unsaved = True

    @property
    def has_unsaved_changes(self) -> bool:
        return bool(self._unsaved_changes)

    def mark_progress(self) -> None:
        """Note that `progress` has changed, and must be saved."""
        self._progress_unsaved = self._keeps_progress

    def claim(self, channel: str) -> bool:
        """Try to become the one monitor that sends this book's alerts to a channel. A kill ends the claim."""
        name = f".sender-{hashlib.sha256(channel.encode()).hexdigest()[:8]}.lock"
        lock = self._channel_locks.setdefault(channel, FileLock(self._stem.with_suffix(name)))
        try:
            return lock.is_locked or bool(lock.acquire(blocking=False))
        except Timeout:
            return False
        except OSError:
            return True  # Without locks, twice is better than never.

    def release(self, channel: str | None = None) -> None:
        """End one claim, or all."""
        for each in [channel] if channel is not None else list(self._channel_locks):
            self._channel_locks[each].release()

    def _read(self) -> None:
        if self._keeps_progress and self._progress_file.has_changed():
            followed = self._progress_file.read()
            self.progress = followed.content or self.progress
            self._progress_unsaved = followed.content is None or bool(followed.damage)
        if self._book_file.has_changed():
            self._take_book(self._book_file.read())
        if self._old_ids is None:
            self._take_old_positions()

    def _take_book(self, loaded: FileContents[Book]) -> None:
        """Adopt the book as read, report any damage, and apply the unsaved changes to it again."""
        states = self.progress.states
        if loaded.content is not None:
            book = loaded.content
        else:
            # A running monitor still has the book in memory.
            book = self.book if self.book != Book() else _salvage(loaded.remains)
        if loaded.damage or (loaded.content is None and states):
            kept = {each.id: each.name for each in book.open_positions}
            kept |= {each.id: each.name for each in book.watches}
            known = {each.id for each in book.positions} | set(kept)
            lost = tuple(state.name for id_, state in states.items() if id_ not in known)
            cause = loaded.damage or f"{self._book_file.path} was missing."
            self.faults.append(BookRestored(cause, tuple(kept.values()), lost))
            self._book_unsaved = True
        if book is not self.book:
            for change in self._unsaved_changes:
                with suppress(UserError):
                    book = changed(book, change)
        self.book = book

    def _take_old_positions(self) -> None:
        """Move format 1's positions in. Their rows go only once saved here, so a kill loses none."""
        old = read_old_positions(self._owner)
        self._old_ids = [*(position.id for position in old.positions), *old.unreadable]
        if not self._old_ids:
            return
        self.change(Add(old.positions))
        self.progress.positions = old.states | self.progress.positions
        self.progress.raised = list(dict.fromkeys([*old.alerts, *self.progress.raised]))
        self.mark_progress()
        if old.unreadable:
            kept = tuple(position.name for position in self.book.open_positions)
            cause = "Its damaged rows stay in choices.sqlite."
            self.faults.append(BookRestored(cause, kept, tuple(old.unreadable.values())))

    def _write(self) -> str:
        try:
            if self._book_unsaved:
                self._book_file.write(self.book)
                self._book_unsaved, self._unsaved_changes = False, []
            if self._progress_unsaved:
                self._progress_file.write(self.progress)
                self._progress_unsaved = False
            if self._old_ids:
                forget_old_positions(self._owner, {position.id for position in self.book.positions})
                self._old_ids = []
        except OSError as error:
            return f"Your book cannot be saved in {self._stem.parent} ({error.strerror})."
        except UserError as error:
            return str(error)
        return ""

    def _note_unreadable(self, error: Exception) -> None:
        cause = (
            f"{self._book_file.path} cannot be opened ({error})."
            if isinstance(error, OSError)
            else str(error)
        )
        if cause != self.unreadable:
            self.faults.append(BookUnreadable(cause))
        self.unreadable = cause


def _salvage(remains: bytes) -> Book:
    """The entries of a damaged book that can still be read."""
    positions: list[Position] = []
    watches: list[Watch] = []
    with suppress(ValueError):
        entries = msgspec.json.decode(remains, type=_Remains).content
        for raw in entries.positions:
            with suppress(ValueError, UserError):
                positions.append(msgspec.json.decode(raw, type=Position))
        for raw in entries.watches:
            with suppress(ValueError, UserError):
                watches.append(msgspec.json.decode(raw, type=Watch))
    return Book(tuple(positions), tuple(watches))
