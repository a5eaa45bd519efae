"""What other threads can ask of a running monitor."""

from collections.abc import Sequence
from dataclasses import dataclass

from services.book.changes import BookChange
from services.core.deliveries import Delivery
from services.core.settings import Settings


@dataclass(frozen=True)
class ApplySettings:
    """Rescore for display. Alerts already raised stay on record, and nothing is sent again."""

    settings: Settings


@dataclass(frozen=True)
class Acknowledge:
    incident: str


@dataclass(frozen=True)
class Mute:
    asset: str
    muted: bool = True


@dataclass(frozen=True)
class Settle:
    """These notifications have arrived, or have been given up."""

    deliveries: Sequence[Delivery]


Command = ApplySettings | Acknowledge | Mute | Settle | BookChange
