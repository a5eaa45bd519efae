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


class DeliveryQueue(Struct):
    """The notifications that have yet to arrive, and when each reminder was last sent."""

    pending: list[Delivery] = []
    told_s: dict[str, float] = {}
    """By channel and open incident: when it was last told, in seconds since 1970."""
