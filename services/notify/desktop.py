"""Desktop notices through each system's own command."""

import html
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from threading import Thread

from services.core.alerts import Severity
from services.notify.failure import DeliveryError
from services.notify.message import Message

ShowNotice = Callable[[Message, bool], None]
"""Takes the message and whether to play a sound. Called from a worker thread."""

# The scripts take their text from the environment, so a symbol can never become code.
# macOS drops the notification of a program without an app bundle, and says nothing. A dialog does show.
_APPLESCRIPT = (
    'display alert (do shell script "printenv NOTICE_TITLE") '
    'message (do shell script "printenv NOTICE_BODY") giving up after {seconds}'
)
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms; $icon = New-Object System.Windows.Forms.NotifyIcon; "
    "$icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true; "
    "$icon.ShowBalloonTip(8000, $env:NOTICE_TITLE, $env:NOTICE_BODY, 'Info'); Start-Sleep 8; $icon.Dispose()"
)
_MINOR_SHOWN_S, _MAJOR_SHOWN_S = 10, 12 * 3_600
_DIALOG_OPENS_S = 3.0
_PATIENCE_S = 30


def has_desktop() -> bool:
    if sys.platform in ("darwin", "win32"):
        return True
    has_screen = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))
    return has_screen and shutil.which("notify-send") is not None


def show_notice(message: Message, sound: bool) -> None:
    if not has_desktop():
        raise DeliveryError("there is no desktop here, or notify-send is not installed", lasting=True)
    text = {"NOTICE_TITLE": message.title, "NOTICE_BODY": message.body}
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            _command(message, sound), env=os.environ | text, stdout=quiet, stderr=quiet
        )
    except (OSError, ValueError):
        raise DeliveryError("the desktop's command for notices could not be run", lasting=True) from None
    try:
        failed = process.wait(_DIALOG_OPENS_S if sys.platform == "darwin" else _PATIENCE_S) != 0
    except subprocess.TimeoutExpired:
        # A dialog runs for as long as it shows. Any other command has hung.
        if failed := sys.platform != "darwin":
            process.kill()
        Thread(target=process.wait, name="notice", daemon=True).start()
    if failed:
        raise DeliveryError("the desktop did not take the notice", lasting=True)


def _command(message: Message, sound: bool) -> list[str]:
    if sys.platform == "darwin":
        seconds = _MAJOR_SHOWN_S if message.severity >= Severity.MAJOR else _MINOR_SHOWN_S
        return ["osascript", *["-e", "beep"] * sound, "-e", _APPLESCRIPT.format(seconds=seconds)]
    if sys.platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
    hint = "string:sound-name:message-new-instant" if sound else "boolean:suppress-sound:true"
    # The body may hold markup, and notify-send reads backslashes in it as escapes.
    body = html.escape(message.body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=lassowatch", f"--hint={hint}", "--", message.title, body]
