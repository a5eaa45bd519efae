import subprocess
import sys

OPEN_A_COPULA_AND_QUIT = """
import sys
import ui.shell.process as process
from main import main
from ui.desk.copula_page import CopulaPage

def open_and_close(*arguments, open_window=process.open_window, show=CopulaPage.show_pictures):
    window = open_window(*arguments)
    CopulaPage.show_pictures = lambda *shown: (show(*shown), process.QTimer.singleShot(1_500, window.close))
    timer = process.QTimer(window, interval=50)
    select = window.session.select_pair
    timer.timeout.connect(lambda: window.session.view and (select("simOak", "simElm"), timer.stop()))
    timer.start()
    return window

process.open_window = open_and_close
sys.exit(main(["--demo"]))
"""


def test_quitting_after_a_copula_prints_nothing():
    command = [sys.executable, "-c", OPEN_A_COPULA_AND_QUIT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=500, check=False)
    assert (done.returncode, done.stderr) == (0, "")
