"""Numbers and tables as text."""

import math
from collections.abc import Iterable, Sequence


def amount(value: float) -> str:
    """Four significant digits or more, and never an exponent."""
    return f"{value:,.{max(3 - math.floor(math.log10(abs(value) or 1)), 0)}f}"


def figure(value: float | None, spec: str) -> str:
    return format(value, spec) if value is not None and math.isfinite(value) else "-"


def table(rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """The first columns align left, and the rest right."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{'<' if n < text_columns else '>'}{width}}}" for n, width in enumerate(widths))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def percent(log_return: float) -> str:
    """A log return as a signed change in per cent."""
    change = math.expm1(log_return)
    return f"{change:+.1%}" if abs(change) >= 0.01 else f"{change:+z.2%}"


def compact(value: float) -> str:
    """A large amount in three digits, such as ``12.3M``."""
    value = float(f"{value:.3g}")
    size, unit = next(
        (each for each in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")) if value >= each[0]), (1, "")
    )
    return f"{value / size:,g}{unit}"


def percent_size(share: float) -> str:
    """The size of a move in per cent, without a sign."""
    return f"{share:.1%}" if share >= 0.01 else f"{share:.2%}"


def rough_money(value: float, signed: bool = False) -> str:
    """An estimate in the quote currency: whole from 100, and otherwise to about three digits."""
    value = round(value, 8)
    digits = min(max(2 - math.floor(math.log10(abs(value) or 100)), 0), 8)
    return f"{value:{'+' if signed else ''}z,.{digits}f}"
