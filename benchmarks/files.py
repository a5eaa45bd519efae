"""Times `read_files` beside pandas on a panel written out in the usual layouts.

python -m benchmarks.files PANEL.parquet
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from services.sources.files.reader import read_files
from services.sources.spec import FileSource


def write_layouts(panel: pd.DataFrame, folder: Path) -> None:
    def write(table: pd.DataFrame, path: Path) -> None:
        table = table.assign(time=table["time"].dt.tz_localize(None).dt.as_unit("s"))
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)

    write(panel.reset_index(), folder / "wide.csv")
    write(
        panel.stack().dropna().rename_axis(["time", "symbol"]).reset_index(name="close"), folder / "long.csv"
    )
    (folder / "assets").mkdir()
    for asset, closes in panel.items():
        candles = pd.DataFrame(dict.fromkeys(["open", "high", "low", "close", "volume"], closes.dropna()))
        write(candles.reset_index(), folder / "assets" / f"{asset}.csv")


def pandas_wide(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, index_col="time", parse_dates=["time"])


def pandas_long(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, parse_dates=["time"]).pivot(
        index="time", columns="symbol", values="close"
    )


def pandas_folder(path: Path) -> pd.DataFrame:
    options = {"usecols": ["time", "close"], "index_col": "time", "parse_dates": ["time"]}
    return pd.concat(
        {file.stem: pd.read_csv(file, **options)["close"] for file in path.iterdir()}, axis=1, sort=True
    )


def timed(work: Callable, argument: object) -> tuple:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(argument)
    return result, f"{time.perf_counter() - wall:.2f} ({time.process_time() - cpu:.2f})"


def main() -> None:
    panel = pd.read_parquet(sys.argv[1]).dropna(how="all").rename_axis("time")
    print(f"{panel.shape[1]} assets x {len(panel):,} bars; seconds on the clock (of CPU)\n")
    print("| Layout | lassowatch | pandas, told the layout |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        write_layouts(panel, Path(folder))
        for name, peer in (("wide.csv", pandas_wide), ("long.csv", pandas_long), ("assets", pandas_folder)):
            path = Path(folder, name)
            prices, ours = timed(read_files, FileSource((str(path),)))
            table, theirs = timed(peer, path)
            np.testing.assert_array_equal(prices.closes, table[list(prices.assets)])
            print(f"| {name} | {ours} | {theirs} |")


if __name__ == "__main__":
    main()
