"""What all events have in common."""

import re
from enum import StrEnum
from typing import ClassVar

from msgspec import Struct


class Kind(StrEnum):
    BREAK = "break"
    RISK = "risk"
    RESOLVED = "resolved"
    MARKET = "market"
    DATA = "data"
    PAIR = "pair"


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Event(Struct, frozen=True, tag=_snake_case):
    """Something that happened. Its tag is its class's name in snake case."""

    kind: ClassVar[Kind] = Kind.DATA
    resolves: ClassVar[bool] = False
    """Whether it ends its incident."""
    lapses_after_bars: ClassVar[int | None] = None
    """For an event that nothing resolves: how long its incident stays open."""


class StoredSentence(Struct, frozen=True, tag="stored_sentence"):
    """An alert that was stored in format 1, which kept its words and not its numbers."""

    lapses_after_bars: ClassVar[int | None] = None
    kind: Kind
    text: str

    @property
    def resolves(self) -> bool:
        return self.kind is Kind.RESOLVED
