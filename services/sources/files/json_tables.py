"""Tables in JSON: rows or records, bare or inside an API's reply, and what pandas writes."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from services.core.errors import UserError
from services.sources.files.grid import Grid, Rows, check_width, from_rows
from services.sources.files.stamps import is_time

# Where a reply has one of these, its other keys hold no prices.
_PAYLOADS = ("prices", "candles", "data", "result", "results", "values", "list", "bars")
# A script that prints a comma after every row leaves one too many.
_TRAILING_COMMA = re.compile(r",(?=\s*[\]}])")
_NEXT_VALUE = re.compile(r"[^\s,]")


def json_grids(text: str) -> list[Grid]:
    try:
        grids = [from_rows(rows, name) for name, rows in _tables(_decode(text), "")]
    except (RecursionError, OverflowError, ValueError) as error:
        raise UserError("Its JSON is nested too deeply, or holds numbers that are too long.") from error
    return [grid for grid in grids if grid]


def _decode(text: str) -> Any:
    """One value, or a list of those that follow each other, as in JSON Lines."""
    decoder, values = json.JSONDecoder(), []
    text = _TRAILING_COMMA.sub("", text)
    end = 0
    while start := _NEXT_VALUE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            near = text[max(0, error.pos - 10) : error.pos + 10]
            raise UserError(f"It is not valid JSON in line {error.lineno}, near {near!r}.") from error
        values.append(value)
    return values[0] if len(values) == 1 else values


def _tables(value: Any, name: str) -> Iterator[tuple[str, Rows]]:
    if isinstance(value, dict):
        yield from _tables_in_object(value, name)
    elif _all(value, list):
        yield name, value
    elif _all(value, dict):
        if any(_all(inner, list) for inner in value[0].values()):
            for record in value:
                yield from _tables(record, name)
        else:
            yield name, _records(value)


def _tables_in_object(value: dict[str, Any], name: str) -> Iterator[tuple[str, Rows]]:
    nested: dict[str, Any] = {
        key: inner for key, inner in value.items() if inner and isinstance(inner, list | dict)
    }
    inners = list(nested.values())
    payload = next((key for key in nested if key.lower() in _PAYLOADS), None)
    if _all([value.get("columns"), value.get("index")], list) and _all(value.get("data"), list):
        rows = zip(value["index"], value["data"], strict=False)
        yield name, [["", *value["columns"]], *([time, *row] for time, row in rows)]
    elif _all(inners, list) and not any(isinstance(inner[0], list | dict) for inner in inners):
        yield name, [list(nested), *zip_longest(*inners)]
    elif payload:
        yield from _tables(value[payload], name)
    elif _all(inners, dict) and is_time(next(iter(nested))):
        yield name, _records([{"": time, **record} for time, record in nested.items()])
    elif _all(inners, dict) and not any(
        isinstance(cell, list | dict) for inner in inners for cell in inner.values()
    ):
        times = dict.fromkeys(time for inner in inners for time in inner)
        yield name, [["", *nested], *([time, *(inner.get(time) for inner in inners)] for time in times)]
    else:
        for key, inner in nested.items():
            yield from _tables(inner, key)


def _records(records: list[dict[str, Any]]) -> Rows:
    names = list(dict.fromkeys(name for record in records for name in record))
    check_width(len(names))
    return [names, *([record.get(name) for name in names] for record in records)]


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and bool(items) and all(isinstance(item, kind) for item in items)
