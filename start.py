"""Sets up all that lassowatch needs, with nothing but Python, and runs it.

python start.py [ARGUMENTS]     lassowatch itself; without arguments, the window
python start.py --test          the tests
python start.py --run COMMAND   any command in the project's environment
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools"


def find_uv() -> str:
    """Installs it into this folder if it is missing, and leaves the system's Python alone."""
    places = os.pathsep.join([str(TOOLS / "bin"), str(TOOLS / "Scripts"), os.environ.get("PATH", "")])
    if not shutil.which("uv", path=places):
        print("Getting uv, which installs the libraries", file=sys.stderr)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.call([*install, "--target", str(TOOLS), "uv"])
    return shutil.which("uv", path=places) or sys.exit(
        "Could not get uv with pip. Check the connection, or install pip "
        "(on Debian and Ubuntu: sudo apt-get install python3-pip)."
    )


def main(arguments: list[str]) -> int:
    uv = [find_uv(), "run", "--frozen", "--compile-bytecode", "--project", str(ROOT)]
    if arguments[:1] == ["--test"]:
        return subprocess.call([*uv, "pytest", "-n", "auto", "--maxprocesses", "4", *arguments[1:]], cwd=ROOT)
    command = arguments[1:] if arguments[:1] == ["--run"] else ["lassowatch", *arguments]
    if os.name == "posix":
        # So that signals reach lassowatch, not this script.
        os.execv(uv[0], [*uv, *command])
    return subprocess.call([*uv, *command])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
