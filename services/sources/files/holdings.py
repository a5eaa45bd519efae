"""A file of holdings: one row for each asset, with its signed value."""

import math
from pathlib import Path

from services.core.errors import UserError
from services.sources.files.tables import read_table

_ASSET = ("asset", "symbol", "coin", "ticker")
_VALUE = ("value", "market value", "notional", "exposure")
_LARGEST_VALUE = 1e15


def read_holdings(path: Path, decimal: str | None, encoding: str | None) -> list[tuple[str, float]]:
    """Each row's name as it is written, and its value."""
    try:
        table = read_table(path, _ASSET + _VALUE, encoding)
        asset, value = table.column(*_ASSET), table.column(*_VALUE)
        if asset is None or value is None:
            raise UserError("It needs a header with the columns asset and value.")
        rows = list(
            zip(map(str.strip, table.texts(asset)), table.numbers(value, decimal).tolist(), strict=True)
        )
        for number, (name, held) in zip(table.row_numbers, rows, strict=True):
            if not name or math.isnan(held):
                raise UserError(f"Row {number} lacks its {'value' if name else 'asset'}.")
            if abs(held) > _LARGEST_VALUE:
                raise UserError(f"Row {number} has a value above the limit of {_LARGEST_VALUE:g}.")
        if not any(held for _, held in rows):
            raise UserError("It holds nothing.")
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    return rows
