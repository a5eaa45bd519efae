"""Run a history through the engine, and print a summary.

The scores and alerts are those that the window would have given live. Saved settings are ignored, and nobody
is notified.

  lassowatch scan --demo
  lassowatch scan --file prices.parquet --alerts alerts.jsonl --scores scores.csv
  lassowatch scan --exchange binance --interval 1h --history 5000 --alerts-per-day 2
"""

import argparse
from pathlib import Path

from services.commands.arguments import add_settings, add_source, required_source, settings_from
from services.sources.spec import title
from services.wording.alerts import json_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--alerts", type=Path, metavar="FILE.jsonl", help="write every alert, one JSON a line"
    )
    parser.add_argument("--scores", type=Path, metavar="FILE.csv", help="write each asset's KL score by bar")
    add_source(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    source, settings = required_source(arguments), settings_from(arguments)

    from services.commands.output import progress_bar, refuse_overwriting, result_file
    from services.commands.scanning import scan, summary
    from services.engine.precompile import compile_on_other_cores
    from services.sources.opening import load_prices

    refuse_overwriting(arguments.file, arguments.alerts, arguments.scores)
    compile_on_other_cores()
    with result_file(arguments.alerts) as alerts_file:
        with result_file(arguments.scores) as scores_file, progress_bar() as progress:
            prices = load_prices(source, progress, with_funding=False)
            result = scan(prices, settings, progress, scores_file)
        if alerts_file:
            alerts_file.writelines(f"{json_line(alert)}\n".encode() for alert in result.alerts)
    print(summary(title(source), prices, settings, result))
