"""Importing and exporting the book from the window."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from services.book.changes import Add, changed
from services.core.positions import Position
from services.sources.spec import FileSource
from ui.base.export import ask_and_save, save_table, tell
from ui.base.session import Session
from ui.base.tasks import Job, Task
from ui.desk.saved import saved_plan


def ask_and_export(parent: QWidget, session: Session) -> None:
    def cells() -> Iterable[Iterable[Any]]:
        from services.book.sheet import book_rows

        return book_rows(session.book.book.positions)

    ask_and_save(parent, "Book", "csv", partial(save_table, parent, cells))


def ask_and_import(parent: QWidget, session: Session) -> None:
    dialog = QFileDialog(parent, "Import positions", filter="CSV files (*.csv *.txt);;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda path: import_positions(parent, session, Path(path)))
    dialog.open()


def import_positions(parent: QWidget, session: Session, path: Path) -> None:
    if not session.state:
        return
    source, book, costs, task = (
        session.state.source,
        session.book.book,
        saved_plan(session).costs,
        Task(parent),
    )

    def work(job: Job) -> tuple[list[Position], str]:
        from services.book.sheet import import_sheet
        from services.wording.book import import_text

        positions = import_sheet(path, FileSource(()), source, lambda _: costs, job.progress)
        after = changed(book, Add(tuple(positions)))
        return positions, import_text(after.positions[len(book.positions) :], len(positions))

    def finish(title: str, text: str) -> None:
        task.deleteLater()
        tell(parent, title, text)

    def record(found: tuple[list[Position], str]) -> None:
        if session.state and session.state.source == source:
            session.send(Add(tuple(found[0])))
            finish("Imported", found[1])

    task.start(work, record, partial(finish, "Nothing was imported"))
