"""Wide CSV: `time`, then one column per asset, with missing values empty."""

import csv
import io
from collections.abc import Sequence
from typing import IO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from models.arrays import Floats, Ints
from services.core.arrow import skip_pandas
from services.core.spreadsheets import spreadsheet_text
from services.core.times import iso


def write_header(file: IO[bytes], assets: Sequence[str]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(["time", *map(spreadsheet_text, assets)])
    file.write(text.getvalue().encode())


def write_rows(file: IO[bytes], times: Ints, values: Floats) -> None:
    """Each number in the fewest digits that read back exactly."""
    skip_pandas()
    columns = [
        pa.array(map(iso, times.tolist()), pa.string()),
        *(pa.array(v, from_pandas=True) for v in values.T),
    ]
    table = pa.table(columns, names=[str(place) for place in range(len(columns))])
    arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=False, quoting_style="none"))
