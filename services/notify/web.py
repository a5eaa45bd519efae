"""One attempt to deliver a message to a chat service or webhook, in the JSON that each documents."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from services.core.errors import UserError
from services.notify.channels import DISCORD_URL, TELEGRAM_TOKEN, Channel, Service
from services.notify.failure import DeliveryError
from services.notify.message import Message
from services.notify.request import post_json
from services.wording.alerts import plain_data

# Generous, because a message that arrives after we gave up would be sent twice.
TIMEOUT_S = 20.0
# The reply is of no use to us, but a receiver that is cut off in mid-sentence may drop the message.
_LINGER_S = 1.0


def post(channel: Channel, message: Message) -> None:
    """Send one message within `TIMEOUT_S`. Raises `DeliveryError`, whose text never holds the address."""
    post_json(*_REQUESTS[channel.service](channel, message), TIMEOUT_S, _LINGER_S)


def find_telegram_chat(token: str) -> str:
    """The id of the person who has written to the bot. Blocks."""
    try:
        reply = post_json(_telegram_method(token, "getUpdates"), {}, TIMEOUT_S, TIMEOUT_S)
    except DeliveryError as error:
        raise UserError(f"Telegram named no chat: {error}.") from None
    with suppress(ValueError, LookupError, TypeError, StopIteration):
        updates = json.loads(reply.body)["result"]
        return str(next(each["message"]["from"]["id"] for each in updates if "message" in each))
    raise UserError("Telegram named no chat. Send your bot any message, and try again.")


def _telegram(channel: Channel, message: Message) -> tuple[str, dict[str, Any]]:
    chat, _, topic = channel.chat.partition(":")
    title, body = (html.escape(_unmentioned(text), quote=False) for text in (message.title, message.body))
    payload = {
        "chat_id": int(chat) if re.fullmatch(r"-?\d+", chat) else chat,
        "text": f"<b>{title}</b>\n{body}",
        "parse_mode": "HTML",
        "link_preview_options": {"is_disabled": True},
    }
    in_topic = {"message_thread_id": int(topic)} if topic else {}
    return _telegram_method(channel.address, "sendMessage"), payload | in_topic


def _discord(channel: Channel, message: Message) -> tuple[str, dict[str, Any]]:
    hook = _parsed(DISCORD_URL, channel.address)
    # Without `wait`, Discord says success before it has saved the message.
    query = "wait=true" + (f"&thread_id={hook['thread']}" if hook["thread"] else "")
    text = re.sub(r"[\\*_~`|<>\[\]#]", r"\\\g<0>", _unmentioned(f"{message.title}\n{message.body}"))
    address = f"https://discord.com/api/webhooks/{hook['id']}/{hook['token']}?{query}"
    return address, {"content": text, "allowed_mentions": {"parse": []}}


def _slack(channel: Channel, message: Message) -> tuple[str, dict[str, Any]]:
    text = html.escape(_unmentioned(f"{message.title}\n{message.body}"), quote=False)
    return channel.address, {"text": text, "mrkdwn": False}


def _webhook(channel: Channel, message: Message) -> tuple[str, dict[str, Any]]:
    return channel.address, {
        "version": "1.0",
        "title": message.title,
        "message": message.body,
        "type": ("info", "info", "warning", "failure")[message.severity],
        "attachments": [],
        "alerts": [plain_data(alert) for alert in message.alerts],
    }


_REQUESTS = {
    Service.TELEGRAM: _telegram,
    Service.DISCORD: _discord,
    Service.SLACK: _slack,
    Service.WEBHOOK: _webhook,
}


def _telegram_method(token: str, method: str) -> str:
    return f"https://api.telegram.org/bot{_parsed(TELEGRAM_TOKEN, token)[1]}/{method}"


def _parsed(pattern: re.Pattern[str], address: str) -> re.Match[str]:
    if found := pattern.fullmatch(address):
        return found
    raise DeliveryError("the address is not valid", lasting=True)


def _unmentioned(text: str) -> str:
    return text.replace("@", "@\u200b")
