"""The largest inputs that lassowatch takes."""

from services.core.errors import UserError

MAX_ASSETS = 1_000
MAX_BARS = 2_000_000
MAX_PRICES = 50_000_000
MAX_FILE_BYTES = 1_000_000_000


def check_size(assets: int, bars: int) -> None:
    """Refuse a table that is too large. Call it before allocating the table."""
    if assets > MAX_ASSETS:
        raise UserError(f"{assets:,} assets are too many: the limit is {MAX_ASSETS:,}.")
    if bars > MAX_BARS:
        raise UserError(f"{bars:,} bars are too many: the limit is {MAX_BARS:,}.")
    if assets * bars > MAX_PRICES:
        raise UserError(
            f"{assets:,} assets over {bars:,} bars are too many prices: the limit is {MAX_PRICES:,}. "
            "Use fewer assets or a shorter history."
        )
