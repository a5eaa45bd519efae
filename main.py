"""lassowatch tells pair traders when the relations between assets break.

It learns which assets explain each other, watches those relations bar by bar, and says when one breaks and
why. It reads public prices only, and places no orders.

  lassowatch                                    open the window: the demo at first, then your last source
  lassowatch --exchange binance --interval 5m   watch Binance's 30 most traded coins
  lassowatch --file prices.csv                  play a file of prices
  lassowatch scan --demo                        no window: score a simulated history and list its alerts

Each command explains itself: lassowatch scan --help
"""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from services.commands.arguments import add_settings, add_source, settings_from, source_from
from services.core.errors import UserError
from services.core.logs import explain, start_logging
from services.core.memory import release_freed_memory

COMMANDS = (
    "watch",
    "scan",
    "prices",
    "pair",
    "pairs",
    "backtest",
    "hedge",
    "risk",
    "positions",
    "rules",
    "notify",
    "check",
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="lassowatch", description=__doc__, usage="lassowatch [COMMAND] [SOURCE] [options]")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    add_source(parser, required=False)
    add_settings(parser)
    parser.set_defaults(run=_open_window)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="lassowatch")
    for name in COMMANDS:
        module = import_module(f"services.commands.{name}")
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.partition("\n")[0], description=text)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if arguments.run is not _open_window and argv[0] not in COMMANDS:
        parser.error("the command comes first, and its options after it")
    return arguments


def _open_window(arguments: argparse.Namespace) -> int:
    if arguments.version:
        print("lassowatch", import_module("importlib.metadata").version("lassowatch"))
        return 0
    source = source_from(arguments)
    settings_from(arguments)  # Refuses bad values before a window opens.
    from ui.app import run_window

    return run_window(source, partial(settings_from, arguments))


def set_up_process() -> None:
    """Tune the libraries and the interpreter. Call it before numpy and Arrow are imported."""
    # The matrices are small, so more threads only get in each other's way.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    release_freed_memory()
    # Imports make many lasting objects, and collecting among them would take a third of a start.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    set_up_process()
    # A name that the console cannot show must not end a command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger().addHandler(logging.NullHandler())
    try:
        arguments = _parse(sys.argv[1:] if argv is None else argv)
        return arguments.run(arguments) or 0
    except UserError as error:
        print(f"lassowatch: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("lassowatch: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        start_logging("commands")
        print(f"lassowatch: {explain(error)}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
