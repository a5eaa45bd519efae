"""Other threads' imports wait for a frame, and for nothing else."""

from threading import Thread

from PySide6.QtCore import QObject

from ui.shell import frames


def run_code():
    thread = Thread(target=exec, args=("pass",))
    thread.start()
    return thread


def test_an_import_in_another_thread_waits_until_the_frame_is_drawn(qtbot, monkeypatch):
    monkeypatch.setattr(frames, "_LONGEST_PAUSE_S", 60)
    owner = QObject()
    frames.ImportPause(owner).begin_frame()
    exec("pass")  # The GUI thread itself goes on.
    thread = run_code()
    thread.join(0.2)
    assert thread.is_alive()
    qtbot.waitUntil(lambda: not thread.is_alive(), timeout=30_000)


def test_a_frame_that_never_ends_does_not_hold_up_imports(qapp):
    owner = QObject()
    frames.ImportPause(owner).begin_frame()
    thread = run_code()
    thread.join(30)
    assert not thread.is_alive()
