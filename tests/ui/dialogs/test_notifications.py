from threading import Thread, current_thread, main_thread
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from services.core.alerts import Alert, Kind, Severity
from services.core.deliveries import EVERY_CHANNEL, Delivery
from services.core.events.base import StoredSentence
from services.notify.channels import load_channels
from services.notify.message import Message
from services.notify.notifier import Notifier
from tests.local_chat import SECRET, TELEGRAM, local_chat
from ui.base.tasks import finish_tasks
from ui.dialogs.notifications import NotificationsDialog
from ui.tray import Tray


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with local_chat(monkeypatch) as server:
        yield server


@pytest.fixture
def notifier():
    return Notifier(desktop=lambda message, sound: None)


@pytest.fixture
def dialog(show, notifier):
    return show(NotificationsDialog(notifier))


def test_adding_testing_changing_and_removing_a_channel(qtbot, dialog, server, enter, click, wait):
    enter(dialog.address, TELEGRAM)
    click(dialog.add_button)
    assert "chat id" in dialog.notice.text()
    click(dialog.find_button)
    wait(dialog.chat.text)
    click(dialog.add_button)
    server.statuses.append(401)
    click(dialog.test_button)
    wait(lambda: "does not accept this token" in dialog.notice.text())
    assert SECRET not in str([*dialog.table.cells(), *(each.text() for each in dialog.findChildren(QLabel))])
    click(dialog.test_button)
    wait(lambda: "took the test" in dialog.notice.text())
    assert server.requests[-1].body["chat_id"] == 777
    qtbot.keyClick(dialog.lowest, Qt.Key.Key_Down)
    qtbot.keyClick(dialog.remind, Qt.Key.Key_Up)
    click(dialog.enabled)
    desktop, telegram = load_channels()
    assert (telegram.lowest, telegram.remind_hours, telegram.enabled) == (Severity.CRITICAL, 1, False)
    click(dialog.remove_button)
    assert load_channels() == (desktop,) and not dialog.remove_button.isEnabled()
    click(dialog.sound)
    assert load_channels()[0].sound


def test_a_failing_delivery_shows(dialog, notifier, server, enter, click, wait):
    enter(dialog.address, f"{server.url}/hook")
    click(dialog.add_button)
    server.statuses += [500] * 9
    settled = [].append
    notifier.send(
        notifier.route(
            [Delivery(EVERY_CHANNEL, Alert(0, StoredSentence(Kind.BREAK, ""), "SOL", Severity.MAJOR))]
        ),
        "binance",
        settled,
    )
    wait(lambda: list(dialog.table.cells())[2][2].startswith("Retrying"))
    notifier.recall(settled)


def test_a_hanging_test_does_not_hold_up_quitting(dialog, server, enter, click, monkeypatch):
    monkeypatch.setattr("services.notify.web.TIMEOUT_S", 3_600)
    monkeypatch.setattr("tests.local_chat.PATIENCE_S", 3_600)
    enter(dialog.address, f"{server.url}/slow")
    click(dialog.add_button)
    click(dialog.test_button)
    server.wait_for(1)
    dialog.reject()
    finish_tasks()
    assert not server.released.is_set()


def test_the_tray_shows_notices_on_the_gui_thread(qtbot, monkeypatch, wait):
    heard = []
    monkeypatch.setattr(Tray, "isSystemTrayAvailable", lambda _: True)
    monkeypatch.setattr(Tray, "showMessage", lambda _, *notice: heard.append((current_thread(), *notice[:2])))
    monkeypatch.setattr(QApplication, "beep", lambda: heard.append("beep"))
    window = QWidget()
    qtbot.addWidget(window)
    tray = Tray(QIcon(), window)
    worker = Thread(target=tray.show_notice, args=(Message("SOL", "<b>broke", Severity.MAJOR), True))
    worker.start()
    worker.join()
    wait(lambda: heard)
    assert heard == [(main_thread(), "SOL", "‹b›broke"), "beep"]
    with qtbot.waitSignal(tray.quit_requested):
        tray.contextMenu().actions()[-1].trigger()


def test_on_a_mac_the_tray_leaves_notices_to_the_system_command(qtbot, monkeypatch):
    by_tray, by_command = [], []
    monkeypatch.setattr("ui.tray.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(Tray, "isSystemTrayAvailable", lambda _: True)
    monkeypatch.setattr(Tray, "showMessage", lambda *notice: by_tray.append(notice))
    monkeypatch.setattr("services.notify.desktop.has_desktop", lambda: True)
    monkeypatch.setattr("services.notify.desktop.show_notice", lambda told, sound: by_command.append(told))
    window, message = QWidget(), Message("SOL", "broke", Severity.MAJOR)
    qtbot.addWidget(window)
    Tray(QIcon(), window).show_notice(message, sound=False)
    QApplication.processEvents()
    assert (by_tray, by_command) == ([], [message])
