"""Which rows above the data name the columns, and what their first cells look like."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from services.core.errors import UserError
from services.sources.files.grid import Grid, is_comment
from services.sources.files.numerals import is_missing, is_number
from services.sources.files.roles import CLOSES, TIMES, Role, role_of
from services.sources.files.stamps import is_clock, is_date, is_time


@dataclass(frozen=True)
class SampledColumn:
    index: int
    name: str
    group: str
    """The asset above or below the name, where the header has two levels."""
    cells: list[str]
    """From the sample, with an empty text for a missing value."""

    @cached_property
    def role(self) -> Role | None:
        return role_of(self.name)

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell and not is_missing(cell)]

    @cached_property
    def holds_numbers(self) -> bool:
        """Also true while a late listing's column is still empty."""
        return not self.filled or self._mostly(is_number)

    @cached_property
    def holds_dates(self) -> bool:
        return self._mostly(is_date)

    @property
    def holds_times(self) -> bool:
        return self._mostly(is_time)

    @property
    def holds_clock(self) -> bool:
        return self._mostly(is_clock)

    def _mostly(self, test: Callable[[str], bool]) -> bool:
        some = [cell for cell in self.filled[:8] if test is is_number or any(map(str.isdigit, cell))][:5]
        return 2 * sum(map(test, some)) > len(some)


def read_columns(grid: Grid) -> list[SampledColumn]:
    sample = [row for row in grid.sample if any(row)]
    head = [row for row in grid.head if _is_header(row)]
    width = max(map(len, head + sample))
    used = max(index + 1 for row in sample for index, cell in enumerate(row) if cell)
    names, groups = _names_and_groups(head, used) if head else ([], [])
    if names and used > len(names):
        names = _with_corner(names, used, sample[0][0])
    return [
        SampledColumn(index, _cell(names, index), _cell(groups, index), [_cell(row, index) for row in sample])
        for index in range(width)
    ]


def _is_header(row: list[str]) -> bool:
    filled = [cell for cell in row if any(map(str.isalnum, cell))]
    if is_comment(row):
        return any(role_of(cell) in TIMES + CLOSES for cell in filled) and len(filled) > 1
    if len(filled) == 1 and len(row) > 1:
        return row[0] != filled[0] or role_of(row[0]) in TIMES
    return len(filled) > 1


def _names_and_groups(head: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    names = max(reversed(head), key=lambda row: _merit(row, width))
    for row in head[head.index(names) :]:
        if any("." in cell and is_number(cell) for cell in row):
            raise UserError(f"The row that begins with {row[0]!r} has prices, but no time that can be read.")
    others = [row for row in head if row is not names]
    labelled = [row for row in others if Role.SYMBOL in (role_of(row[0]), role_of(_cell(row, width - 1)))]
    labelled = [row for row in labelled if sum(map(bool, row)) > 2 or row[0].casefold() == "ticker"]
    roles = [role_of(name) for name in _spread(names)[1:width]]
    if labelled and set(roles) & set(CLOSES):
        groups = labelled[0]
    elif others and any(roles.count(role) > 1 for role in CLOSES):
        groups = max(reversed(others), key=lambda row: len(set(row[1:]) - {""}))
    else:
        return names, []
    # A third row may name the times.
    timing = {index: cell for row in others for index, cell in enumerate(row) if role_of(cell) in TIMES}
    names[:] = [timing.get(index, name) for index, name in enumerate(names)]
    # Of two levels, the upper one may stand in merged cells.
    if head.index(groups) < head.index(names):
        return names, _spread(groups + [""] * (width - len(groups)))
    return _spread(names), groups


def _merit(row: list[str], width: int) -> tuple[bool, bool, int]:
    """Names beat titles and units by their roles, and then by how many differ."""
    roles = {role_of(cell) for cell in row}
    fills = 2 * len(row) > width and sum(map(bool, row)) > 1
    has_close = bool({role_of(cell) for cell in row[1:]} & set(CLOSES)) or Role.CLOSE in roles
    return fills and has_close, fills and bool(roles & set(TIMES)), len(set(row) - {""})


def _with_corner(names: list[str], used: int, first_cell: str) -> list[str]:
    """R names no column for the times."""
    if used == len(names) + 1 and role_of(names[0]) not in TIMES and is_date(first_cell):
        return ["", *names]
    raise UserError(f"Its rows have {used} cells, but only {len(names)} names. Is a number split at a comma?")


def _spread(row: list[str]) -> list[str]:
    last = ""
    return [last := cell or last for cell in row]


def _cell(row: list[str], index: int) -> str:
    return row[index] if index < len(row) else ""
