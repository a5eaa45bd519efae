import threading

import pytest
from PySide6.QtCore import QObject
from shiboken6 import delete

from services.core.errors import UserError
from ui.base.bridge import Bridge
from ui.base.tasks import Task, finish_tasks


@pytest.fixture
def task(qapp):
    owner = QObject()
    yield Task(owner)
    finish_tasks()


@pytest.mark.parametrize(("ask", "delivered"), [(Task.start, ["newest"]), (Task.follow, ["slow", "newest"])])
def test_the_newest_request_wins(qtbot, task, ask, delivered):
    gate, results = threading.Event(), []
    task.start(lambda job: gate.wait() and "slow", results.append, pytest.fail)
    ask(task, lambda job: "overtaken", results.append, pytest.fail)
    ask(task, lambda job: "newest", results.append, pytest.fail)
    gate.set()
    qtbot.waitUntil(lambda: not task.busy)
    assert results == delivered


def test_work_runs_apart_and_answers_in_the_gui_thread(qtbot, task):
    threads = []
    task.start(
        lambda job: threading.current_thread(),
        lambda worker: threads.extend([worker, threading.current_thread()]),
        pytest.fail,
    )
    qtbot.waitUntil(lambda: not task.busy)
    assert threads[0] is not threads[1] is threading.main_thread()


def test_work_may_outlive_its_owner(qtbot):
    for _ in range(200):
        owner = QObject()
        Task(owner).start(lambda job: [job.progress("", 0) for _ in range(20)], pytest.fail, pytest.fail)
        delete(owner)
    finish_tasks()
    qtbot.wait(1)
    assert not [thread for thread in threading.enumerate() if thread.name == "window task"]


def test_progress_ends_cancelled_work(qtbot, task):
    def endless(job):
        while True:
            job.stop.wait(0.001)
            job.progress("Working", 0.5)

    with qtbot.waitSignal(task.progressed) as progress:
        task.start(endless, pytest.fail, pytest.fail)
    task.cancel()
    qtbot.waitUntil(lambda: not task.busy)
    assert progress.args == ["Working", 0.5]


@pytest.mark.parametrize(("error", "reported"), [(UserError("No such pair."), 0), (KeyError("odd"), 1)])
def test_only_unexpected_errors_reach_the_error_hook(qtbot, task, error, reported):
    def work(job):
        raise error

    messages = []
    with qtbot.captureExceptions() as caught:
        task.start(work, pytest.fail, messages.append)
        qtbot.waitUntil(lambda: not task.busy)
    assert str(error) in messages[0]
    assert len(caught) == reported


def test_the_bridge_drops_all_but_the_newest_state_of_the_newest_monitor(qtbot):
    bridge, arrived = Bridge(), []
    bridge.arrived.connect(arrived.append)
    stopped = bridge.open()
    stopped("stale")
    publish = bridge.open()
    for burst in (range(1_000), range(1_000, 2_000)):
        thread = threading.Thread(target=lambda burst=burst: [*map(publish, burst), stopped("late")])
        thread.start()
        thread.join()
        qtbot.waitUntil(lambda burst=burst: burst[-1] in arrived)
    assert arrived == [999, 1_999]
