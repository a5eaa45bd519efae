"""Which rows above the data name the columns, and what their first cells look like."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from models.arrays import Floats
from services.core.errors import UserError
from services.sources.files.grid import Grid, is_comment
from services.sources.files.numerals import MISSING, is_number, shown_mark, to_numbers
from services.sources.files.roles import CLOSES, TIMES, Role, role_of
from services.sources.files.stamps import is_date


@dataclass(frozen=True, eq=False)
class SampledColumn:
    index: int
    name: str
    cells: list[str]
    asset: str = ""
    field: str = ""
    """What it holds, where that is not its whole name."""

    @cached_property
    def role(self) -> Role | None:
        return role_of(self.field or self.name)

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if not MISSING.fullmatch(cell)]

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether its first cells are numbers, or all empty as before a late listing."""
        return not self.filled or self.mostly(is_number)

    @cached_property
    def holds_dates(self) -> bool:
        return self.mostly(is_date)

    def named(self, asset: str, field: str) -> "SampledColumn":
        return SampledColumn(self.index, self.name, self.cells, asset, field)

    def mostly(self, test: Callable[[str], bool]) -> bool:
        """Whether most of its first few filled cells pass the test."""
        some = [cell for cell in self.filled[:8] if test is is_number or any(map(str.isdigit, cell))][:5]
        return 2 * sum(map(test, some)) > len(some)


Columns = list[SampledColumn]


def sample_values(columns: Columns) -> Floats:
    """(rows, columns) NaN where a cell is no number."""
    cells = [cell for each in columns for cell in each.cells]
    values, _ = to_numbers(pa.chunked_array([cells], pa.string()), shown_mark(cells) or ".")
    return values.reshape(len(columns), -1).T if columns else np.empty((0, 0))


def read_columns(grid: Grid) -> Columns:
    sample, head = list(filter(any, grid.sample)), list(filter(_is_header, grid.head))
    used = max(index + 1 for row in sample for index, cell in enumerate(row) if cell)
    names, groups = _names_and_groups(head, used) if head else ([], [])
    if names and used > len(names):
        # R names no column for the times.
        if used > len(names) + 1 or role_of(names[0]) in TIMES or not is_date(sample[0][0]):
            row = grid.first_row + next(n for n, row in enumerate(grid.sample) if any(row[len(names) :]))
            raise UserError(f"Row {row} has more cells than there are names. Is a number split at a comma?")
        names = ["", *names]
    columns = enumerate(zip_longest(names, groups, *sample, fillvalue=""))
    return [SampledColumn(index, name, cells, asset) for index, (name, asset, *cells) in columns]


def _is_header(row: list[str]) -> bool:
    filled = [cell for cell in row if any(map(str.isalnum, cell))]
    if is_comment(row):
        return any(role_of(cell) in TIMES + CLOSES for cell in filled) and len(filled) > 1
    if len(filled) == 1 and len(row) > 1:
        return row[0] != filled[0] or role_of(row[0]) in TIMES
    return len(filled) > 1


def _names_and_groups(head: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    """The columns' names, and their assets where a second row of the header gives them."""
    names = max(reversed(head), key=lambda row: _header_rank(row, width))
    for row in head[head.index(names) :]:
        if any("." in cell and is_number(cell) for cell in row):
            raise UserError(f"The row that begins with {row[0]!r} has prices, but no time that can be read.")
    others = [row for row in head if row is not names]
    labelled = [row for row in others if Role.SYMBOL in (role_of(row[0]), role_of(row[:width][-1]))]
    labelled = [row for row in labelled if sum(map(bool, row)) > 2 or row[0].casefold() == "ticker"]
    roles = [role_of(name) for name in _filled_rightwards(names)[1:width]]
    filled = list(filter(None, names))
    if labelled and set(roles) & set(CLOSES):
        groups = labelled[0]
    elif others and (any(roles.count(role) > 1 for role in CLOSES) or 2 * len(set(filled)) <= len(filled)):
        groups = max(reversed(others), key=lambda row: len(set(row[1:]) - {""}))
    else:
        return names, []
    # A third row may name the times.
    timing = {index: cell for row in others for index, cell in enumerate(row) if role_of(cell) in TIMES}
    names[:] = [timing.get(index, name) for index, name in enumerate(names)]
    # Of two levels, the upper one may stand in merged cells.
    if head.index(groups) < head.index(names):
        return names, _filled_rightwards(groups + [""] * (width - len(groups)))
    return _filled_rightwards(names), groups


def _header_rank(row: list[str], width: int) -> tuple[bool, bool, int]:
    """Rank a row as the header: by naming a close, then a time, and then by how many names differ."""
    roles = {role_of(cell) for cell in row}
    fills = 2 * len(row) > width and sum(map(bool, row)) > 1
    has_close = bool({role_of(cell) for cell in row[1:]} & set(CLOSES)) or Role.CLOSE in roles
    return fills and has_close, fills and bool(roles & set(TIMES)), len(set(row) - {""})


def _filled_rightwards(row: list[str]) -> list[str]:
    """Each empty cell takes the name on its left, as under a merged cell."""
    last = ""
    return [last := cell or last for cell in row]
