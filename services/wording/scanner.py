"""The scanner's results in words."""

import numpy as np

from services.core.names import listed
from services.desk.defaults import FEWEST_BARS, RECENT_BARS
from services.desk.obstacles import Obstacle
from services.desk.scanner import PairScan, ScanRemark

_NAMES_SHOWN = 8
_REMARKS = {
    ScanRemark.NO_RECENT_PRICE: "Left out, with no recent price",
    ScanRemark.SHORT_RUN: f"Left out, with a hole or a listing in the newest {FEWEST_BARS} bars",
    ScanRemark.NO_MOVE: f"Left out, with no move in the newest {RECENT_BARS} bars",
    ScanRemark.BEHIND: "Lacking the newest bar, and so tested up to their last price",
    ScanRemark.REPAIRED: "With a bad close left out, or earlier prices adjusted or dropped",
    ScanRemark.ONE_SERIES: "Left out, as one series twice",
}


def scan_summary(scan: PairScan) -> str:
    tradeable = scan.columns["obstacle"] == Obstacle.NONE
    words = f"{tradeable.sum():,} tradeable among {len(scan):,} pairs"
    held = scan.columns["held_earlier"][tradeable]
    return f"{words}." if np.isnan(held).all() else f"{words}; {np.sum(held == 1):,} also held earlier."


def scan_notes(scan: PairScan) -> list[str]:
    """Name the assets and pairs that were left out, a sentence for each cause."""
    return [
        f"{_REMARKS[why]}: {listed(names, _NAMES_SHOWN)}." for why, names in scan.remarks.items() if names
    ]
