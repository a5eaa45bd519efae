"""Tables in JSON: rows or records, bare or inside an API's reply, and what pandas writes."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from services.core.errors import UserError
from services.sources.files.grid import Grid, Rows, check_width, from_rows
from services.sources.files.stamps import is_time

# Where a reply has one of these, its other keys hold no prices.
_PAYLOADS = ("prices", "candles", "data", "result", "results", "values", "list", "bars")


def json_grids(text: str) -> list[Grid]:
    # As one list, JSON Lines read like any other JSON. So does a comma after the last row.
    listed = re.sub(
        r",(?=\s*[\]}])", "", "[" + re.sub(r"(?<=[\]}])(?=[ \t]*[\r\n]\s*[\[{])", ",", text) + "]"
    )
    try:
        values = json.loads(listed)
        tables = _tables(values[0] if len(values) == 1 else values, "")
        return [grid for name, rows in tables if (grid := from_rows(rows, name))]
    except json.JSONDecodeError as error:
        near = listed[max(1, error.pos - 10) : error.pos + 10]
        raise UserError(f"It is not valid JSON in line {error.lineno}, near {near!r}.") from error
    except (RecursionError, OverflowError, ValueError) as error:
        raise UserError("Its JSON is nested too deeply, or holds numbers that are too long.") from error


def _tables(value: Any, name: str) -> Iterator[tuple[str, Rows]]:
    if isinstance(value, dict):
        yield from _tables_in_object(value, name)
    elif _all(value, list):
        yield name, value
    elif _all(value, dict) and any(_all(inner, list) for inner in value[0].values()):
        yield from (table for record in value for table in _tables(record, name))
    elif _all(value, dict):
        yield name, _records(value)


def _tables_in_object(value: dict[str, Any], name: str) -> Iterator[tuple[str, Rows]]:
    nested: dict[str, Any] = {
        key: each for key, each in value.items() if each and isinstance(each, list | dict)
    }
    inners = list(nested.values())
    if _all([value.get("columns"), value.get("index")], list) and _all(value.get("data"), list):
        rows = zip(value["index"], value["data"], strict=False)
        yield name, [["", *value["columns"]], *([time, *row] for time, row in rows)]
    elif _all(inners, list) and _plain(inner[0] for inner in inners):
        yield name, [list(nested), *zip_longest(*inners)]
    elif payload := next((key for key in nested if key.lower() in _PAYLOADS), None):
        yield from _tables(value[payload], name)
    elif _all(inners, dict) and is_time(next(iter(nested))):
        yield name, _records([{"": time, **record} for time, record in nested.items()])
    elif _all(inners, dict) and _plain(cell for inner in inners for cell in inner.values()):
        times = dict.fromkeys(time for inner in inners for time in inner)
        yield name, [["", *nested], *([time, *(inner.get(time) for inner in inners)] for time in times)]
    else:
        yield from (table for key, inner in nested.items() for table in _tables(inner, key))


def _records(records: list[dict[str, Any]]) -> Rows:
    names = list(dict.fromkeys(name for record in records for name in record))
    check_width(len(names))
    return [names, *([record.get(name) for name in names] for record in records)]


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(item, kind) for item in items)


def _plain(cells: Iterable[Any]) -> bool:
    return not any(isinstance(cell, list | dict) for cell in cells)
