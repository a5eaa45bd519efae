"""The odds of stretched pairs against what happened, and what similar trades earned.

python -m benchmarks.odds PATH [FIRST_BAR]
"""

import sys

import numpy as np

from benchmarks.common import read_panel
from benchmarks.desk_cases import stretched_cases
from benchmarks.fit_desk import trade_records
from models.pairs.odds import Ending


def main(path: str, first: str = "0") -> None:
    cases = stretched_cases(read_panel(path), int(first), step=24)
    print(f"{len(cases):,} cases. Stated and real, in each third of them:")
    for name, ending in (("p_target", Ending.TARGET), ("p_stop", Ending.STOP)):
        stated, real = cases[name].to_numpy(), (cases.ending == ending).to_numpy()
        thirds = [(stated[rows].mean(), real[rows].mean()) for rows in np.array_split(np.argsort(stated), 3)]
        skill, gap = 1 - np.mean((stated - real) ** 2) / real.var(), np.abs(np.diff(thirds)).max()
        print(
            name, *(f"{p:.3f}/{q:.3f}" for p, q in thirds), f"largest gap {gap:.3f}, Brier skill {skill:.3f}"
        )
    print(*trade_records(cases), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
