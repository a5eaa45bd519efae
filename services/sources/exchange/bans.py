"""Remembers a ban across restarts, since a request during one makes it longer."""

import hashlib
import logging
import time
from pathlib import Path

import msgspec

from services.core.errors import UserError
from services.core.paths import data_dir, write_atomically
from services.sources.exchange.faults import LONGEST_BAN_S, Remedy, RequestFault
from services.sources.spec import ExchangeSource, ccxt_id

_log = logging.getLogger(__name__)


class _Ban(msgspec.Struct):
    until_s: float
    """Since 1970, on this computer's clock."""
    reason: str
    version: int = 1


def save_ban(source: ExchangeSource, fault: RequestFault) -> None:
    try:
        write_atomically(
            address_file("ban", source), msgspec.json.encode(_Ban(time.time() + fault.wait_s, str(fault)))
        )
    except (OSError, UserError) as error:
        _log.info("A ban could not be saved: %s", error)


def standing_ban(source: ExchangeSource) -> RequestFault | None:
    try:
        ban = msgspec.json.decode(address_file("ban", source).read_bytes(), type=_Ban)
    except (OSError, UserError, msgspec.DecodeError):
        return None
    wait_s = min(ban.until_s - time.time(), LONGEST_BAN_S)
    return RequestFault(ban.reason, Remedy.SLOW_DOWN, wait_s) if wait_s > 0 else None


def address_file(about: str, source: ExchangeSource) -> Path:
    """The path of a file about this computer's standing with an exchange, shared by all its markets."""
    server = hashlib.sha256((source.url or "").rstrip("/").encode()).hexdigest()[:8]
    return data_dir() / f"{about}-{ccxt_id(source)}-{server}.json"
