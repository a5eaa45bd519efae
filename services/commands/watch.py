"""Monitor without a window, and print each alert as one line of JSON.

An exchange is watched until you stop it with Ctrl+C. Only news is printed and sent to your notification
channels; the history scored at start-up is not. Started again, it catches up on the bars that it missed and
repeats nothing. A file is read to its end, with all of its alerts. Files and the demo notify nobody.

Options for scores and alerts override the settings saved by the window. Status goes to stderr.

examples:
  lassowatch watch --demo
  lassowatch watch --exchange binance --interval 5m --top 30
  lassowatch watch --exchange okx --symbols BTC,ETH,SOL,AVAX --alerts-per-day 4 >> alerts.jsonl
"""

import argparse

from services.commands.arguments import add_settings, add_source, required_source, settings_from
from services.core.errors import UserError
from services.core.logs import start_logging
from services.sources.spec import ExchangeSource
from services.store.preferences import PreferenceFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "--refresh-top",
        action="store_true",
        help="choose the most traded coins anew; otherwise they stay as first chosen",
    )
    add_settings(parser)


def run(arguments: argparse.Namespace) -> None:
    from services.monitor.console import Console

    source = required_source(arguments)
    if arguments.refresh_top and (not isinstance(source, ExchangeSource) or source.symbols):
        raise UserError("--refresh-top only works with --exchange, and without --symbols.")
    start_logging("watch")
    saved = PreferenceFile()
    Console(source).watch(
        settings_from(arguments, saved.value.settings), arguments.refresh_top, saved.problem
    )
