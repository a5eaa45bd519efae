"""Says what Qt lacks on Linux, before Qt would abort over it. Imports no Qt."""

import ctypes
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from services.core.errors import UserError

_INSTALL_COMMANDS = {
    "apt-get": (
        "sudo apt-get install libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 "
        "libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-randr0 libxcb-shape0 libxcb-sync1 "
        "libxcb-xfixes0 libwayland-client0 libwayland-cursor0 fonts-dejavu-core"
    ),
    "dnf": (
        "sudo dnf install libglvnd-egl libglvnd-glx glib2 dbus-libs fontconfig libxkbcommon-x11 libX11-xcb "
        "xcb-util-cursor xcb-util-wm xcb-util-keysyms libwayland-client libwayland-cursor dejavu-sans-fonts"
    ),
    "pacman": (
        "sudo pacman -S --needed libglvnd glib2 dbus fontconfig libxkbcommon-x11 xcb-util-cursor xcb-util-wm "
        "xcb-util-keysyms wayland ttf-dejavu"
    ),
}
_DISPLAY_VARIABLES = {"wayland": "WAYLAND_DISPLAY", "xcb": "DISPLAY"}
WITHOUT_WINDOW = "To monitor without a window, use: lassowatch watch --help"


def require_display() -> None:
    """Raises `UserError` unless one of the platform plugins that Qt will try can be loaded."""
    if sys.platform != "linux":
        return
    asked = [name.partition(":")[0] for name in os.environ.get("QT_QPA_PLATFORM", "").split(";") if name]
    platforms = asked or [name for name, variable in _DISPLAY_VARIABLES.items() if os.environ.get(variable)]
    if not platforms:
        raise UserError(f"There is no display to open the window on. {WITHOUT_WINDOW}")
    faults = [_load_fault(platform) for platform in platforms]
    if all(faults):
        manager = next(filter(shutil.which, _INSTALL_COMMANDS), "apt-get")
        raise UserError(
            f"The window needs a system library that is missing ({faults[-1]}). Install them all with:\n"
            f"  {_INSTALL_COMMANDS[manager]}"
        )


def _load_fault(platform: str) -> str:
    """Qt itself blames libxcb-cursor0, whichever library is missing."""
    spec = find_spec("PySide6")
    assert spec and spec.origin
    plugin = Path(spec.origin).parent / "Qt" / "plugins" / "platforms" / f"libq{platform}.so"
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        return str(error).partition(":")[0]
    return ""
