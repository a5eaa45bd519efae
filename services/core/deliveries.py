"""Notifications that have yet to arrive."""

from dataclasses import dataclass

from msgspec import Struct

from services.core.alerts import Alert

EVERY_CHANNEL = ""
"""In place of a channel's id, until the channels have been read."""
EVERY_WEB_CHANNEL = "*"
"""The same, once the desktop has had its share."""


@dataclass(frozen=True)
class Delivery:
    """An alert that is due to one channel."""

    channel: str
    """The channel's id."""
    alert: Alert


class Dues(Struct):
    """What is kept so that each alert reaches each channel once, and reminders come on time."""

    pending: list[Delivery] = []
    told_s: dict[str, float] = {}
    """By channel and open incident: when it was last told, in seconds since 1970."""
