"""Reads price files into one table of closes."""

import numpy as np
import pandas as pd

from services.errors import UserError
from services.limits import check_size
from services.prices import Prices
from services.sources.feed import Progress
from services.sources.spec import FileSource


def read_files(source: FileSource, progress: Progress | None = None) -> Prices:
    """The closes in wide Parquet or CSV files. `progress` may raise to cancel."""
    frames = []
    for done, path in enumerate(source.paths):
        if progress:
            progress(f"Reading {path}", done / len(source.paths))
        try:
            if path.endswith(".parquet"):
                frame = pd.read_parquet(path)
            else:
                frame = pd.read_csv(path, index_col=0, float_precision="round_trip")
        except (OSError, ValueError) as error:
            raise UserError(f"{path} cannot be read: {error}") from error
        frames.append(frame.set_axis(pd.to_datetime(frame.index, utc=True).as_unit("ms").asi8))
    table = pd.concat(frames, axis=1).sort_index().dropna(how="all").dropna(how="all", axis=1)
    check_size(table.shape[1], len(table))
    times = table.index.to_numpy()
    return Prices(times, tuple(table.columns), table.to_numpy(np.float64), int(np.median(np.diff(times))))
