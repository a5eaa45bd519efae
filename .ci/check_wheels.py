"""Checks that the lock has a wheel of every library for each system and Python that the README names."""

import os
import runpy
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).resolve().parents[1]
START = runpy.run_path(str(ROOT / "start.py"))
# Each with the oldest macOS or glibc of its row, and the newest Python 3.
SYSTEMS = (
    ("Windows", "amd64", (), 14),
    ("Darwin", "arm64", (14,), 14),
    ("Darwin", "arm64", (12,), 13),
    ("Darwin", "x86_64", (14,), 13),
    ("Darwin", "x86_64", (12,), 13),
    ("Linux", "x86_64", (2, 34), 14),
    ("Linux", "x86_64", (2, 28), 13),
)


@cache
def locked(old_system: bool) -> list[dict]:
    export = [os.environ["UV"], "export", "--frozen", "--no-emit-project", "--format", "pylock.toml"]
    groups = START["OLD_SYSTEM"] if old_system else []
    text = subprocess.run([*export, *groups], cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return tomllib.loads(text)["packages"]


def platform_tags(system: str, machine: str, version: tuple[int, ...]) -> list[str]:
    if system == "Darwin":
        return list(tags.mac_platforms((version[0], 0), machine))
    if system == "Linux":
        kinds = ["1", "2010", "2014", *(f"_2_{minor}" for minor in range(version[1] + 1))]
        return [f"manylinux{kind}_{machine}" for kind in kinds]
    return [f"win_{machine}"]


def without_wheels(system: str, machine: str, version: tuple[int, ...], minor: int) -> list[str]:
    platforms = platform_tags(system, machine, version)
    fitting = {
        *tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms),
        *tags.compatible_tags((3, minor), f"cp3{minor}", platforms),
    }
    environment = {
        "os_name": "nt" if system == "Windows" else "posix",
        "platform_system": system,
        "sys_platform": "win32" if system == "Windows" else system.lower(),
        "platform_machine": machine.upper() if system == "Windows" else machine,
        "python_version": f"3.{minor}",
        "python_full_version": f"3.{minor}.0",
    }
    return [
        f"{package['name']} {package['version']}"
        for package in locked("old-systems" in START["uv_options"](system, machine, version))
        if "marker" not in package or Marker(package["marker"]).evaluate(environment)
        if not any(
            parse_wheel_filename(wheel["url"].rpartition("/")[2])[3] & fitting
            for wheel in package.get("wheels", ())
        )
    ]


def main() -> None:
    cases = [(*system, minor) for *system, newest in SYSTEMS for minor in range(11, newest + 1)]
    if missing := [
        f"{case}: no wheel of {', '.join(names)}" for case in cases if (names := without_wheels(*case))
    ]:
        sys.exit("\n".join(missing))
    print(f"The lock has wheels for all {len(cases)} pairs of system and Python")


if __name__ == "__main__":
    main()
