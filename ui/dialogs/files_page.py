"""Choosing files, and seeing how they are understood before they play."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QComboBox, QFileDialog, QLineEdit, QListWidget, QWidget

from services.core.times import interval_name, to_datetime
from services.sources.spec import FileSource, title
from ui.base.tasks import Job, Task
from ui.base.widgets import Choice, Label, button, column, row, scrolling
from ui.dialogs.parts import Notice, form

# The reader's messages name the command line's options.
_CONTROL_NAMES = {
    "--day-first or --month-first": "“Dates”",
    "--decimal . or --decimal ,": "“Decimal mark”.",
    "--decimal": "“Decimal mark”",
    "--price-column": "“Price column”",
    "--timezone": "“Time zone”",
    "--encoding": "“Encoding”",
}
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class _Reading:
    source: FileSource
    summary: str
    notes: list[str]


class FilesPage(QWidget):
    changed = Signal()

    def __init__(self, recent: Sequence[FileSource]) -> None:
        super().__init__()
        self._task = Task(self)
        self._asked: FileSource | None = None
        self._readable: FileSource | None = None
        self.paths = QListWidget()
        self.paths.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.paths.setAccessibleName("Files and folders")
        self.paths.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.paths.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.paths.setFixedHeight(130)
        self.paths.setSpacing(2)
        self.remove_button = button("Remove", self._remove)
        self.recent = QComboBox(placeholderText="Recent files")
        self.recent.setEnabled(bool(recent))
        self.recent.setAccessibleName("Recent files")
        self.recent.addItems([title(each) for each in recent])
        self.recent.setFixedWidth(240)
        self.dates = Choice({"Work it out": None, "Day first: 31/01": True, "Month first: 01/31": False})
        self.decimal = Choice({"Work it out": None, "Point: 1,234.5": ".", "Comma: 1.234,5": ","})
        self.price_column = QLineEdit(placeholderText="The adjusted close, or the close")
        self.timezone = QLineEdit(placeholderText="UTC, or a name such as Asia/Tokyo")
        self.encoding = QLineEdit(placeholderText="Work it out, or a name such as cp1251")
        self.notice, self.notes = Notice(), Notice()
        self._arrange()
        self._task.progressed.connect(lambda doing, share: self.notice.say(f"{doing}… {share:.0%}"))
        self.recent.activated.connect(lambda place: self.show_source(recent[place]))
        for choice in (self.dates, self.decimal):
            choice.activated.connect(self._read)
        for typing in (self.price_column, self.timezone, self.encoding):
            typing.editingFinished.connect(self._read)
            typing.textEdited.connect(self.changed)
        self._read()

    def source(self) -> FileSource | None:
        """The choice, or None until the files have been read with the options on show."""
        return self._readable if self._readable == self._entered() else None

    def show_source(self, source: FileSource) -> None:
        self.paths.clear()
        self.dates.choose(source.day_first)
        self.decimal.choose(source.decimal)
        self.price_column.setText(source.price_column or "")
        self.timezone.setText(source.timezone or "")
        self.encoding.setText(source.encoding or "")
        self.add(source.paths)

    def add(self, paths: Sequence[str]) -> None:
        known = set(self._entered().paths)
        self.paths.addItems([path for path in paths if path not in known])
        self._asked = None
        self._read()

    def _arrange(self) -> None:
        adding = row(
            button("Add files…", lambda: self._browse(QFileDialog.FileMode.ExistingFiles)),
            button("Add a folder…", lambda: self._browse(QFileDialog.FileMode.Directory)),
            self.remove_button,
            None,
            self.recent,
        )
        options = row(
            form({"Dates": self.dates, "Decimal mark": self.decimal}),
            form({"Price column": self.price_column, "Time zone": self.timezone, "Encoding": self.encoding}),
            spacing=20,
        )
        options.setStretch(0, 3)
        options.setStretch(1, 4)
        verdict = scrolling(column(self.notice, self.notes, None))
        heading = Label("Only where a file is ambiguous", look="strong")
        self.setLayout(
            column(adding, self.paths, heading, options, verdict, spacing=10, margins=(0, 14, 0, 0))
        )

    def _entered(self) -> FileSource:
        return FileSource(
            tuple(self.paths.item(place).text() for place in range(self.paths.count())),
            self.dates.value(),
            self.price_column.text().strip() or None,
            self.decimal.value(),
            self.timezone.text().strip() or None,
            self.encoding.text().strip() or None,
        )

    def _browse(self, mode: QFileDialog.FileMode) -> None:
        dialog = QFileDialog(self, "Add prices")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(mode)
        dialog.filesSelected.connect(self.add)
        dialog.open()

    def _remove(self) -> None:
        """Remove the selected paths, or all of them."""
        for item in self.paths.selectedItems() or self.paths.findItems("", Qt.MatchFlag.MatchContains):
            self.paths.takeItem(self.paths.row(item))
        self._read()

    def _read(self) -> None:
        source = self._entered()
        if source == self._asked:
            return
        self._asked, self._readable = source, None
        self.remove_button.setEnabled(bool(source.paths))
        self.notes.say("")
        if source.paths:
            self.notice.say("Reading…")
            self._task.start(lambda job: _try_reading(source, job), self._show, self._fail)
        else:
            self._task.cancel()
            self.notice.say(
                "Add CSV, Excel, Parquet, Feather or JSON files, zipped or not, or drop them on the window. "
                "One table of all assets will do, and so will a file for each."
            )
        self.changed.emit()

    def _show(self, reading: _Reading) -> None:
        self._readable = reading.source
        self.notice.say(reading.summary, "good")
        self.notes.say(_with_control_names("\n".join(reading.notes)), "warning")
        self.changed.emit()

    def _fail(self, message: str) -> None:
        self.notice.say(_with_control_names(message), "danger")


def _try_reading(source: FileSource, job: Job) -> _Reading:
    from services.core.warm_up import require_scorable
    from services.sources.files.reader import read_files

    notes: list[str] = []
    prices = read_files(source, job.progress, notes.append)
    require_scorable(prices)
    first, last = (f"{to_datetime(time):%Y-%m-%d %H:%M}" for time in prices.times[[0, -1]])
    names = ", ".join(prices.assets[:_NAMES_SHOWN]) + ", …" * (len(prices.assets) > _NAMES_SHOWN)
    size = f"{len(prices.assets):,} assets and {len(prices):,} bars of {interval_name(prices.interval_ms)}"
    fields = {"volume": prices.volumes, "funding": prices.funding}
    extras = " and ".join(name for name, field in fields.items() if field is not None)
    summary = f"{size}, from {first} to {last} UTC{f', with {extras}' * bool(extras)}.\n{names}"
    return _Reading(source, summary, notes)


def _with_control_names(message: str) -> str:
    for option, name in _CONTROL_NAMES.items():
        message = message.replace(option, name)
    return message
