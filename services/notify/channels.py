"""Where notifications go, and the private file that remembers it."""

import re
import secrets
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from services.core.alerts import Alert, Severity
from services.core.errors import UserError
from services.core.paths import config_dir, write_atomically

FORMAT_VERSION = 1
MAX_CHANNELS = 20


class Service(StrEnum):
    DESKTOP = "Desktop"
    TELEGRAM = "Telegram"
    DISCORD = "Discord"
    SLACK = "Slack"
    WEBHOOK = "Webhook"


class Channel(msgspec.Struct, frozen=True):
    name: str
    service: Service
    address: str = ""
    """The secret: a bot token or a webhook's URL."""
    chat: str = ""
    """Telegram's chat id."""
    lowest: Severity = Severity.MAJOR
    enabled: bool = True
    sound: bool = False
    """For the desktop."""
    remind_hours: float = 0
    """How often to repeat an incident that is still open and not acknowledged; 0 for never."""
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))
    held_only: bool = False
    """Whether it takes only what concerns the user's positions."""
    summary_hour: int | None = None
    """When it gets a summary of the last day, on this computer's clock."""

    def __repr__(self) -> str:
        return f"<{self.service} channel {self.name!r}>"

    def wants(self, alert: Alert) -> bool:
        return self.enabled and alert.severity >= self.lowest and (alert.held or not self.held_only)


DESKTOP = Channel("Desktop", Service.DESKTOP, lowest=Severity.MINOR, id="desktop")

TELEGRAM_TOKEN = re.compile(r"(?:https://api\.telegram\.org/)?(?:bot)?(\d+:[\w-]+)(?:/.*)?", re.ASCII)
DISCORD_URL = re.compile(
    r"https://(?:\w+\.)?discord(?:app)?\.com/api(?:/v\d+)?/webhooks/(?P<id>\d+)/(?P<token>[\w-]+)/?"
    r"(?:\?(?:.*thread_id=(?P<thread>\d+))?.*)?",
    re.ASCII,
)
_SLACK_URL = re.compile(r"https://hooks\.slack(-gov)?\.com/services(/[A-Za-z0-9]+){3}/?")
_TELEGRAM_CHAT = re.compile(r"-?\d+(:\d+)?|@\w+", re.ASCII)


def new_channel(address: str, others: Sequence[Channel], chat: str = "", name: str = "") -> Channel:
    """A channel for a Telegram bot token or a webhook's URL, as its service hands it out."""
    if len(others) >= MAX_CHANNELS:
        raise UserError(f"There can be {MAX_CHANNELS} channels at most.")
    address, chat = address.strip().strip("<>\"'"), chat.strip()
    service = service_of(address)
    if service is Service.TELEGRAM and not _TELEGRAM_CHAT.fullmatch(chat):
        raise UserError("Telegram needs a chat id, such as 123456789, -1001234567890 or @channel.")
    taken = {other.name.casefold() for other in others}
    if name.casefold() in taken:
        raise UserError(f"There is already a channel named {name!r}.")
    names = (f"{service} {number}" if number > 1 else str(service) for number in range(1, MAX_CHANNELS + 1))
    name = name or next(free for free in names if free.casefold() not in taken)
    return Channel(name, service, address, chat if service is Service.TELEGRAM else "")


def service_of(address: str) -> Service:
    """Which service an address belongs to. No error repeats it, as it is a secret even when mistyped."""
    if TELEGRAM_TOKEN.fullmatch(address):
        return Service.TELEGRAM
    host = _web_host(address)
    if re.search(r"(^|\.)discord(app)?\.com$", host):
        if DISCORD_URL.fullmatch(address):
            return Service.DISCORD
        raise UserError("That is not a Discord webhook. Copy it from the channel's Integrations, Webhooks.")
    if re.search(r"(^|\.)slack(-gov)?\.com$", host):
        if _SLACK_URL.fullmatch(address):
            return Service.SLACK
        raise UserError("That is not a Slack webhook. It begins with https://hooks.slack.com/services/.")
    if not host:
        raise UserError("That is neither a Telegram bot token (123456:ABC...) nor a webhook (https://...).")
    return Service.WEBHOOK


def _web_host(address: str) -> str:
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and not re.search(r"\s", address)
    except ValueError:
        return ""
    return (parts.hostname or "") if usable else ""


class _ChannelFile(msgspec.Struct):
    version: int
    channels: msgspec.Raw


def channels_path() -> Path:
    return config_dir() / "notifications.json"


def load_channels() -> tuple[Channel, ...]:
    path = channels_path()
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=_ChannelFile)
        if saved.version > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer lassowatch. Update to use its channels.")
        return msgspec.json.decode(saved.channels, type=tuple[Channel, ...])
    except FileNotFoundError:
        return (DESKTOP,)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError):
        # The decoder's message could quote a token.
        raise UserError(f"{path} is damaged. Repair it, or delete it and add the channels again.") from None


def save_channels(channels: Sequence[Channel]) -> None:
    load_channels()  # Never overwrite a file that could not be read.
    path = channels_path()
    content = msgspec.json.format(msgspec.json.encode({"version": FORMAT_VERSION, "channels": channels}))
    try:
        write_atomically(path, content)
    except OSError as error:
        raise UserError(f"{path} cannot be saved: {error.strerror}.") from None
