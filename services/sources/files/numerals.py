"""Numbers as people write them: 1,234.5 and 1.234,5 and $1 234."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.arrays import Floats, Mask
from services.core.errors import UserError

# These patterns are read by both Python and Arrow.
_CODES = "USDT?|EUR|JPY|GBP|CHF"
# Japanese Windows saves the yen sign as a backslash.
_SIGN = r"[$\\]|[^\x00-\x7f−–—▲△万千億０-９]"
_DECOR = f"^([+-]?)(?:{_CODES}|[A-Z]{{1,2}}[$]|{_SIGN})|(?:{_CODES}|{_SIGN})$|['’ ]"
_NEGATIVE = r"^[−–▲△](.*\d.*)$|^\((.*\d.*)\)$|^(.*\d)-$"
_FORMS = {
    mark: rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    for mark, group in (".,", ",.")
}
# A mantissa has no thousands.
_EXPONENT = r"[+-]?\d+[.,]\d+[eE][+-]?\d+"
MISSING = re.compile(r"(?i)[-–—―ー.*?]*|n[/.]?[ade]\.?|nan|nat|null|none|nil|<na>|#[^\d].*")
_DECOR_RE, _NUMBER_RE = re.compile(_DECOR), re.compile("|".join(_FORMS.values()), re.ASCII)


def is_number(cell: str) -> bool:
    return bool(_NUMBER_RE.fullmatch(_DECOR_RE.sub(r"\1", cell)))


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, from the first cell that allows only one."""
    for cell in cells:
        bare = _DECOR_RE.sub(r"\1", cell.rstrip("%KMB"))
        if len(marks := [mark for mark, form in _FORMS.items() if re.fullmatch(form, bare)]) == 1:
            return marks[0]
    return None


def find_mark(sample: Iterable[str], columns: Sequence[pa.ChunkedArray], separator: str) -> str:
    """The decimal mark of text columns, from a sample of the table or else from all of their cells."""
    if mark := shown_mark(sample):
        return mark
    marked = (cells.filter(matches(cells, r".*\d[.,]\d.*")).unique() for cells in map(_bare, columns))
    doubtful = [cell for cells in marked for cell in cells.to_pylist() if is_number(cell)]
    mark = shown_mark(doubtful)
    # Where the comma is the decimal mark, spreadsheets separate with semicolons.
    if mark or not doubtful or separator == "," or (separator != ";" and "." in doubtful[0]):
        return mark or "."
    values = f"{doubtful[0].replace(',', '.')} or {re.sub('[.,]', '', doubtful[0])}"
    raise UserError(f"{doubtful[0]} could be {values}. Name the decimal mark with --decimal . or --decimal ,")


def to_numbers(column: pa.ChunkedArray, mark: str, scaled: bool = False) -> tuple[Floats, Mask]:
    """The values or NaN, and which cells are neither a number nor empty. `scaled` allows %, K, M and B."""
    try:
        # Cells with a thousands point come out unreadable, and take the slower way.
        commas = mark == "," and is_text(column)
        plain = pc.replace_substring(pc.replace_substring(column, ".", "?"), ",", ".") if commas else column
        return floats(plain), np.zeros(len(column), bool)
    except pa.ArrowInvalid:
        cells = _bare(column)
    for suffix, power in {"%": -2, "K": 3, "M": 6, "B": 9}.items() if scaled else ():
        cells = pc.replace_substring_regex(cells, rf"(\d){suffix}$", rf"\1e{power}")
    exponent = matches(cells, _EXPONENT)
    numeric = matches(cells, _FORMS[mark]) | exponent
    ungrouped = pc.if_else(exponent, cells, pc.replace_substring(cells, ".,".strip(mark), ""))
    plain = pc.if_else(numeric, pc.replace_substring(ungrouped, ",", "."), None)
    return floats(plain), ~numeric & ~matches(cells, MISSING.pattern)


def floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def matches(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False))


def tidy_cells(column: pa.ChunkedArray) -> pa.Array:
    """As text, with full-width characters and odd spaces made ordinary."""
    cells = column.cast(pa.string()).fill_null("").combine_chunks()
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
    return pc.utf8_trim_whitespace(cells)


def _bare(column: pa.ChunkedArray) -> pa.Array:
    """Without currencies and spaces, and with a plain minus for that of -$5, (5), 5- and ▲5."""
    cells = pc.replace_substring_regex(tidy_cells(column), _NEGATIVE, r"-\1\2\3")
    return pc.replace_substring_regex(cells, _DECOR, r"\1")
