"""One attempt to deliver a message to a chat service or webhook, through Apprise."""

import html
import logging
import re
import threading
from typing import Any
from urllib.parse import unquote, urlsplit

import apprise

from services.core.errors import UserError
from services.notify.channels import DISCORD_URL, TELEGRAM_TOKEN, Channel, Service
from services.notify.failure import DeliveryError
from services.notify.message import Message
from services.wording.alerts import plain_data

# Generous, because a message that arrives after we gave up would be sent twice.
TIMEOUT_S = 20.0
# With these two settings Apprise works on the calling thread, and not in a pool that delays the exit.
_ASSET = apprise.AppriseAsset(app_id="lassowatch", async_mode=False, service_timeout=0)


# Apprise's Slack plugin sends only an attachment, of which phones may show no preview. So its JSON is
# reshaped instead: an empty value drops a field, and a name renames it.
_SLACK_FIELDS = {
    "version": "",
    "title": "",
    "attachments": "",
    "type": "",
    "message": "text",
    "mrkdwn": False,
}
_attempt = threading.local()


class _StatusCatcher(logging.Handler):
    """Apprise tells the HTTP status only to its log. Keep the number, and none of the text."""

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.search(r"error=(\d{3})\b", record.getMessage()):
            _attempt.status = int(found[1])


# Both libraries log addresses, which hold the tokens.
logging.getLogger("urllib3").propagate = False
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.WARNING)
logging.getLogger("apprise").addHandler(_StatusCatcher())


def post(channel: Channel, message: Message) -> None:
    """Blocks. Raises `DeliveryError`, whose text never holds the address."""
    plugin = _plugin(channel)
    title, body = (_literal(text, channel.service) for text in (message.title, message.body))
    if channel.service is Service.WEBHOOK:
        plugin.payload_extras["alerts"] = [plain_data(alert) for alert in message.alerts]
    elif channel.service is Service.SLACK:
        plugin.payload_extras.update(_SLACK_FIELDS)
        body = f"{title}\n{body}"
    _attempt.status = None
    # Not the plugin's own notify, which leaves Telegram's text unescaped.
    delivered = apprise.Apprise(plugin).notify(
        title=title,
        body=body,
        notify_type=("info", "info", "warning", "failure")[message.severity],
        body_format=apprise.NotifyFormat.TEXT,
    )
    if not delivered:
        raise DeliveryError.from_status(_attempt.status)


def find_telegram_chat(token: str) -> str:
    """The id of the person who has written to the bot. Blocks."""
    if chat := _plugin(Channel("", Service.TELEGRAM, token)).detect_bot_owner():
        return str(chat)
    raise UserError("Telegram named no chat. Check the token, send your bot any message, and try again.")


def _plugin(channel: Channel) -> Any:
    plugin: Any = apprise.Apprise.instantiate(_apprise_url(channel), asset=_ASSET)
    if plugin is None:
        raise DeliveryError("the address is not valid", lasting=True)
    plugin.socket_connect_timeout = plugin.socket_read_timeout = TIMEOUT_S
    # A redirected POST becomes a GET, so a hotel's login page would count as delivery.
    plugin.redirects = False
    if channel.service in (Service.WEBHOOK, Service.SLACK):
        _aim_at(plugin, channel.address)
    elif hook := DISCORD_URL.fullmatch(channel.address):
        plugin.thread_id = hook["thread"]  # As an option in the URL, it would also switch markup on.
    return plugin


def _apprise_url(channel: Channel) -> str:
    if token := TELEGRAM_TOKEN.fullmatch(channel.address):
        return f"tgram://{token[1]}/{channel.chat}"
    if hook := DISCORD_URL.fullmatch(channel.address):
        return f"discord://{hook['id']}/{hook['token']}?avatar=no"
    return "json://localhost"


def _aim_at(plugin: Any, address: str) -> None:
    """Set directly: parsed as an Apprise URL, a signed path or query would be reread as options."""
    parts = urlsplit(address)
    plugin.secure = parts.scheme == "https"
    plugin.host = parts.netloc.rpartition("@")[2]
    plugin.fullpath = parts.path + (f"?{parts.query}" if parts.query else "")
    if parts.username:
        plugin.user, plugin.password = unquote(parts.username), unquote(parts.password or "")


def _literal(text: str, service: Service) -> str:
    """Apprise escapes Telegram's markup, but no other, and nobody's mentions."""
    if service is Service.WEBHOOK:
        return text
    if service is Service.DISCORD:
        text = re.sub(r"[\\*_~`|<>\[\]#]", r"\\\g<0>", text)
    if service is Service.SLACK:
        text = html.escape(text, quote=False)
    return text.replace("@", "@\u200b")
