"""Sets up all that lassowatch needs, with nothing but Python, and runs it.

python start.py [ARGUMENTS]     lassowatch itself; without arguments, the window
python start.py --test          the tests
python start.py --run COMMAND   any command in the project's environment
"""

from __future__ import annotations  # An older Python may run this file: uv then fetches a newer one.

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools"
OLD_SYSTEM = ["--no-group", "new-systems", "--group", "old-systems"]
UP_TO_3_13 = ["--python", ">=3.11,<3.14"]


def uv_options(system: str, machine: str, version: tuple[int, ...]) -> list[str]:
    """What uv needs to find wheels here. `version` is that of macOS or glibc. Exits where there are none."""
    if system == "Windows":
        # Some libraries have no wheels for ARM or 32 bits, but Windows runs an x64 Python there too.
        return [] if machine == "amd64" else ["--python", "cpython-3.13-windows-x86_64-none"]
    if system == "Darwin":
        if version < (12,):
            sys.exit("lassowatch needs macOS 12 or later.")
        return OLD_SYSTEM + UP_TO_3_13 if version < (14,) else UP_TO_3_13 if machine == "x86_64" else []
    if system != "Linux" or machine != "x86_64":
        sys.exit(
            f"lassowatch has no ready-made libraries for {system} on {machine}. It needs Windows, macOS, or "
            "Linux on x86-64. To build them instead, install uv, a C++ compiler, Boost and Eigen, "
            "and run: uv run lassowatch"
        )
    if version < (2, 28):
        sys.exit(
            "lassowatch needs a Linux with glibc 2.28 or later, such as Debian 10, Ubuntu 20.04 or RHEL 8."
        )
    return OLD_SYSTEM + UP_TO_3_13 if version < (2, 34) else []


def this_computer() -> tuple[str, str, tuple[int, ...]]:
    system = platform.system()
    if system == "Windows":
        return system, sysconfig.get_platform().partition("-")[2], ()  # The kind of Python is what counts.
    if system == "Darwin":
        # From the kernel, whose 21 is macOS 12: some Pythons are told that every macOS is 10.16.
        return system, platform.machine(), (int(platform.release().partition(".")[0]) - 9,)
    name, version = platform.libc_ver()
    return system, platform.machine(), tuple(map(int, version.split(".")[:2])) if name == "glibc" else ()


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
    options = uv_options(*this_computer())
    uv = [find_uv(), "run", "--frozen", "--compile-bytecode", "--project", str(ROOT), *options]
    if arguments[:1] == ["--test"]:
        return subprocess.call([*uv, "pytest", "-n", "auto", "--maxprocesses", "4", *arguments[1:]], cwd=ROOT)
    command = arguments[1:] if arguments[:1] == ["--run"] else ["lassowatch", *arguments]
    if os.name == "posix":
        # So that signals reach lassowatch, not this script.
        os.execv(uv[0], [*uv, *command])
    return subprocess.call([*uv, *command])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
