"""The channels that alerts go to, and how their deliveries fare. Changes are saved at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

from msgspec.structs import replace
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from services.core.alerts import Severity
from services.core.errors import UserError
from services.notify.channels import TELEGRAM_TOKEN, Channel, Service, new_channel
from services.notify.notifier import DeliveryState, Notifier
from ui.base.tables import ROW_HEIGHT, Column, Table
from ui.base.tasks import Cancelled, Job, Task
from ui.base.widgets import Choice, Label, button, column, row
from ui.dialogs.parts import Dialog, Notice, explained, form, hint, whole_number

_Result = TypeVar("_Result")
_LEVELS = {
    "Everything": Severity.INFO,
    "Minor and worse": Severity.MINOR,
    "Major and worse": Severity.MAJOR,
    "Critical only": Severity.CRITICAL,
}
_WHERE_TO_GET = (
    "Telegram: a bot token from @BotFather. Discord: a channel's Integrations, Webhooks. Slack: an app's "
    "Incoming Webhooks. Any other address gets JSON. It is kept in a file that only you can read."
)


class NotificationsDialog(Dialog):
    def __init__(self, notifier: Notifier, parent: QWidget | None = None) -> None:
        super().__init__("Notifications", parent)
        self._notifier = notifier
        self._task = Task(self)
        self._shown: list[tuple[Channel, DeliveryState]] = []
        self.table = Table("Channels", _columns(), identity=lambda each: each[0].id)
        self.enabled, self.sound = QCheckBox("On"), QCheckBox("With sound")
        self.held_only = QCheckBox("Only what I hold")
        self.summary = Choice({"Never": None} | {f"At {hour:02}:00": hour for hour in range(24)})
        self.lowest = Choice(_LEVELS)
        self.remind = whole_number(0, 168, "hours")
        self.remind.setSpecialValueText("Never")
        self.remind.setKeyboardTracking(False)
        self.test_button, self.remove_button = button("Send test", self._test), button("Remove", self._remove)
        self.address = QLineEdit(
            placeholderText="Paste a bot token or a webhook", echoMode=QLineEdit.EchoMode.Password
        )
        self.chat = QLineEdit(placeholderText="Write to your bot, then press Find")
        self.find_button, self.add_button = button("Find", self._find_chat), button("Add", self._add)
        self.notice = Notice()
        self._arrange()
        self._connect()
        self._list()
        self.table.selectRow(0)
        self._follow_address()

    def _arrange(self) -> None:
        self.table.setMinimumHeight(6 * ROW_HEIGHT)
        choices = form(
            {
                "Send": explained(
                    self.lowest,
                    self.enabled,
                    self.held_only,
                    self.sound,
                    text="Major alerts come a few times a day, at any bar length.",
                ),
                "Remind after": explained(
                    self.remind,
                    text="Until it is over or acknowledged. A crossed stop reminds daily in any case.",
                ),
                "Daily summary": explained(
                    self.summary, text="The market, your book and the alerts, in three lines."
                ),
            }
        )
        adding = form(
            {
                "Token or address": column(
                    row(self.address, self.add_button), hint(_WHERE_TO_GET), spacing=2
                ),
                "Telegram chat id": row(self.chat, self.find_button),
            }
        )
        self.fill(
            Label("Where alerts go", look="headline"),
            hint("For live exchanges only: the demo and files notify nobody."),
            self.table,
            row(choices, column(row(self.test_button, self.remove_button), None)),
            Label("Add a channel", look="headline"),
            adding,
            self.notice,
            row(None, button("Close", self.accept)),
            width=720,
        )

    def _connect(self) -> None:
        self.table.selectionModel().selectionChanged.connect(self._show_selected)
        self.enabled.clicked.connect(lambda on: self._change(enabled=on))
        self.sound.clicked.connect(lambda on: self._change(sound=on))
        self.held_only.clicked.connect(lambda on: self._change(held_only=on))
        self.summary.activated.connect(lambda _: self._change(summary_hour=self.summary.value()))
        self.lowest.activated.connect(lambda _: self._change(lowest=self.lowest.value()))
        self.remind.valueChanged.connect(lambda hours: self._change(remind_hours=hours))
        self.address.textChanged.connect(self._follow_address)
        for typed in (self.address, self.chat):
            typed.returnPressed.connect(self.add_button.click)
        clock = QTimer(self, interval=500)
        clock.timeout.connect(self._list)
        clock.start()

    def _selected(self) -> Channel | None:
        selected = self.table.current_row()
        return selected[0] if selected else None

    def _list(self) -> None:
        states = self._notifier.states()
        rows = [(channel, states.get(channel.id, DeliveryState())) for channel in self._notifier.channels()]
        if rows != self._shown:
            self._shown = rows
            self.table.set_rows(rows)
            self._show_selected()

    def _show_selected(self) -> None:
        channel = self._selected()
        for control in (
            self.enabled,
            self.held_only,
            self.summary,
            self.lowest,
            self.remind,
            self.test_button,
        ):
            control.setEnabled(channel is not None)
        self.sound.setVisible(channel is not None and channel.service is Service.DESKTOP)
        self.remove_button.setEnabled(channel is not None and channel.service is not Service.DESKTOP)
        if channel:
            self.enabled.setChecked(channel.enabled)
            self.held_only.setChecked(channel.held_only)
            self.summary.choose(channel.summary_hour)
            self.sound.setChecked(channel.sound)
            self.lowest.choose(channel.lowest)
            self.remind.blockSignals(True)
            self.remind.setValue(round(channel.remind_hours))
            self.remind.blockSignals(False)

    def _follow_address(self) -> None:
        address = self.address.text().strip()
        self.add_button.setEnabled(bool(address))
        for control in (self.chat, self.find_button):
            control.setEnabled(bool(TELEGRAM_TOKEN.fullmatch(address)))

    def _save(self, channels: Sequence[Channel]) -> bool:
        try:
            self._notifier.configure(channels)
        except UserError as error:
            self._fail(str(error))
            self._show_selected()
            return False
        self._list()
        return True

    def _change(self, **changes: Any) -> None:
        chosen = self._selected()
        self._save(
            [replace(each, **changes) if each == chosen else each for each in self._notifier.channels()]
        )

    def _remove(self) -> None:
        chosen = self._selected()
        if chosen and self._save([each for each in self._notifier.channels() if each != chosen]):
            self.table.selectRow(0)
            self.notice.say(f"Removed {chosen.name}.")

    def _add(self) -> None:
        channels = self._notifier.channels()
        try:
            channel = new_channel(self.address.text(), channels, self.chat.text())
        except UserError as error:
            self._fail(str(error))
            return
        if self._save([*channels, channel]):
            self.address.clear()
            self.chat.clear()
            self.table.selectRow([each.id for each, _ in self.table.rows].index(channel.id))
            self.notice.say(f"Added {channel.name}. Press “Send test” to try it.", "good")

    def _test(self) -> None:
        if channel := self._selected():
            self.notice.say(f"Sending a test to {channel.name}…")
            self._task.start(
                lambda job: _unless_cancelled(lambda: self._notifier.test(channel), job),
                lambda said: self.notice.say(said, "good"),
                self._fail,
            )

    def _find_chat(self) -> None:
        token = self.address.text().strip()

        def find() -> str:
            from services.notify.web import find_telegram_chat

            return find_telegram_chat(token)

        def found(chat: str) -> None:
            self.chat.setText(chat)
            self.notice.say("Found the chat. Press “Add”.", "good")

        self.notice.say("Asking Telegram…")
        self._task.start(lambda job: _unless_cancelled(find, job), found, self._fail)

    def _fail(self, message: str) -> None:
        self.notice.say(message, "danger")


def _columns() -> list[Column]:
    levels = {severity: name for name, severity in _LEVELS.items()}
    return [
        Column("Channel", lambda each: each[0].name),
        Column("Sends", lambda each: levels[each[0].lowest] if each[0].enabled else "Off"),
        Column(
            "Delivery",
            lambda each: each[1].summary(),
            tone=lambda each: "danger" if each[1].error else "muted",
        ),
    ]


def _unless_cancelled(request: Callable[[], _Result], job: Job) -> _Result:
    """Make a request in a thread that is left behind on cancelling, so that quitting need not wait."""
    answer: Future[_Result] = Future()

    def run() -> None:
        try:
            answer.set_result(request())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=run, name="notify", daemon=True).start()
    while not wait([answer], timeout=0.1).done:
        if job.stop.is_set():
            raise Cancelled
    return answer.result()
