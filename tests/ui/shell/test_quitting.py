import subprocess
import sys

OPEN_A_COPULA_AND_QUIT = """
import gc, sys
import ui.shell.process as process
from main import main

def open_and_close(*arguments, open_window=process.open_window):
    window = open_window(*arguments)
    timer = process.QTimer(window, interval=200)

    def step():
        gc.unfreeze()
        if any(type(each).__name__ == "Dependence" for each in gc.get_objects()):
            timer.stop()
            process.QTimer.singleShot(1_000, window.close)
        elif window.session.view and window.session.selection.partner is None:
            window.session.select_pair("simOak", "simElm")

    timer.timeout.connect(step)
    timer.start()
    return window

process.open_window = open_and_close
sys.exit(main(["--demo"]))
"""


def test_quitting_after_a_copula_prints_nothing():
    command = [sys.executable, "-c", OPEN_A_COPULA_AND_QUIT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=500, check=False)
    assert (done.returncode, done.stderr) == (0, "")
