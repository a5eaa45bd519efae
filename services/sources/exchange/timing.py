"""How long the exchange source waits for things, in seconds on this computer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    pace: float = 1.0
    """Multiplies the venue's pause between requests, and the window of its allowance."""
    timeout_s: float = 10.0
    markets_timeout_s: float = 30.0
    """A list of markets can run to many megabytes."""
    retry_s: float = 0.25
    """The first back-off. It doubles with each failure in a row."""
    longest_retry_s: float = 30.0
    give_up_s: float = 60.0
    """For work that somebody is waiting on, such as a scan."""
    clock_s: float = 2.0
    """Between readings of the exchange's clock."""
    late_s: float = 1.5
    """Before asking again for a candle that should have been there."""
    longest_late_s: float = 120.0
    """That pause doubles up to this for a held coin."""
    coin_patience_s: float = 10.0
    """How long the others wait for a coin that alone keeps failing."""
    probe_s: float = 2.0
    """What that coin may cost each later poll."""
    markets_s: float = 3600.0
    """Between readings of the list of markets."""
    listing_s: float = 300.0
    """The same while a coin that is wanted may have been listed or delisted."""
    quote_s: float = 3.0
    """Between readings of the tickers. Infinity reads none."""
    offline_s: float = 1.0
    """Shorter trouble is not shown."""
    dead_s: float = 120.0
    """Longer trouble raises a notice."""
