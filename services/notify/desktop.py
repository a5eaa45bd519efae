"""Desktop notices without a window, through each system's own command."""

import html
import os
import shutil
import subprocess
import sys
from collections.abc import Callable

from services.notify.failure import DeliveryError
from services.notify.message import Message

ShowNotice = Callable[[Message, bool], None]
"""Takes the message and whether to play a sound. Called from a worker thread."""

# The scripts take their text from the environment, so a symbol can never become code.
_APPLESCRIPT = (
    'display notification (do shell script "printenv NOTICE_BODY") '
    'with title (do shell script "printenv NOTICE_TITLE")'
)
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms; $icon = New-Object System.Windows.Forms.NotifyIcon; "
    "$icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true; "
    "$icon.ShowBalloonTip(8000, $env:NOTICE_TITLE, $env:NOTICE_BODY, 'Info'); Start-Sleep 8; $icon.Dispose()"
)


def has_desktop() -> bool:
    if sys.platform in ("darwin", "win32"):
        return True
    has_screen = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
    return has_screen and shutil.which("notify-send") is not None


def show_notice(message: Message, sound: bool) -> None:
    if not has_desktop():
        raise DeliveryError("there is no desktop here, or notify-send is not installed", lasting=True)
    text = {"NOTICE_TITLE": message.title, "NOTICE_BODY": message.body}
    try:
        subprocess.run(
            _command(message, sound), env=os.environ | text, capture_output=True, check=True, timeout=30
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        raise DeliveryError("the desktop did not take the notice", lasting=True) from None


def _command(message: Message, sound: bool) -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT + ' sound name "Glass"' * sound]
    if sys.platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
    hint = "string:sound-name:message-new-instant" if sound else "boolean:suppress-sound:true"
    # The body may hold markup, and notify-send reads backslashes in it as escapes.
    body = html.escape(message.body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=lassowatch", f"--hint={hint}", "--", message.title, body]
