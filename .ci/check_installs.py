"""Installs a built wheel and the git URL, each with uv and with pip, and runs them outside the checkout."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = os.environ["UV"]  # Set by `uv run`.
# Runs the installed entry point, and closes the window once the demo has scores.
WINDOW = """
import sys
from importlib.metadata import entry_points
import ui.shell.process as process

def open_and_close(*arguments, open_window=process.open_window):
    window = open_window(*arguments)
    timer = process.QTimer(window, interval=50)
    timer.timeout.connect(lambda: window.session.view and (print("scored"), timer.stop(), window.close()))
    timer.start()
    return window

assert sys.prefix in process.__file__
process.open_window = open_and_close
sys.exit(entry_points(group="console_scripts")["lassowatch"].load()(["--demo"]))
"""


def run(folder: Path, *command: object) -> str:
    settings = {"UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "bin", "LASSOWATCH_HOME": "home"}
    environment = os.environ | {name: str(folder / place) for name, place in settings.items()}
    environment["QT_QPA_PLATFORM"] = "offscreen"
    arguments = [str(part) for part in command]
    return subprocess.run(
        arguments, cwd=folder, env=environment, check=True, text=True, stdout=subprocess.PIPE, timeout=900
    ).stdout


def with_uv(folder: Path, package: str) -> Path:
    run(folder, UV, "tool", "install", "--quiet", "--python", sys.executable, package)
    return folder / "tools" / "lassowatch" / "bin"


def with_pip(folder: Path, package: str) -> Path:
    run(folder, sys.executable, "-m", "venv", "venv")
    run(folder, folder / "venv/bin/pip", "install", "--quiet", "--disable-pip-version-check", package)
    return folder / "venv" / "bin"


def check(folder: Path, programs: Path) -> None:
    assert run(folder, programs / "lassowatch", "--version").startswith("lassowatch ")
    assert " break" in run(folder, programs / "lassowatch", "scan", "--demo")
    assert "scored" in run(folder, programs / "python", "-c", WINDOW)


def main() -> None:
    with tempfile.TemporaryDirectory() as built:
        run(Path(built), UV, "build", "--quiet", "--wheel", "--out-dir", built, ROOT)
        for package in (str(next(Path(built).glob("*.whl"))), f"git+{ROOT.as_uri()}"):
            for install in (with_uv, with_pip):
                with tempfile.TemporaryDirectory() as folder:
                    check(Path(folder), install(Path(folder), package))
                print(f"Installed and ran {package} {install.__name__.replace('_', ' ')}")


if __name__ == "__main__":
    main()
