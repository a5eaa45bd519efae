"""Show what the stored book, or a file of holdings, may lose over the next 24 bars.

It gives the loss that should be passed one time in twenty, the mean loss beyond it, each position's share,
and the net exposure to the market and to each cluster. A holdings file has the columns asset and value,
with a negative value for a short.

examples:
  lassowatch risk --exchange binance --interval 1h
  lassowatch risk --file prices.csv --holdings holdings.csv --what-if SOL:-10
  lassowatch risk --file prices.csv --holdings holdings.csv --track track.csv --json
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from services.commands import desk_options as options
from services.commands.arguments import required_source, take_spelling
from services.core.errors import UserError
from services.core.names import listed
from services.core.prices import Prices
from services.core.times import iso
from services.wording import risk as words
from services.wording.numbers import rough_money, table

if TYPE_CHECKING:
    from services.desk.risk import BookRisk, Holdings

_USUAL_FALL = -0.1
_LARGEST_RISE = 10.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--holdings", type=Path, metavar="FILE.csv", help="in place of the stored book")
    parser.add_argument("--track", type=Path, metavar="FILE.csv", help="also write each bar's estimate")
    parser.add_argument(
        "--what-if",
        type=_move,
        action="append",
        metavar="ASSET:PCT",
        help="a move to try, such as SOL:-10; may be repeated (default: the largest holding falls 10%%)",
    )
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    from services.commands import wide_csv
    from services.commands.output import refuse_overwriting, result_file
    from services.desk.risk import RiskModel, net_values
    from services.wording.repairs import repair_notes

    refuse_overwriting([*(arguments.file or ()), *filter(None, [arguments.holdings])], arguments.track)
    with result_file(arguments.track) as track:
        prices, holdings = _from_file(arguments) if arguments.holdings else _from_book(arguments)
        model = RiskModel(prices)
        risk = model.assess(holdings)
        values = net_values(holdings)
        moves = _moves(arguments, prices, values, risk)
        if track:
            wide_csv.write_header(track, ["var_95"])
            wide_csv.write_rows(track, prices.times, model.track(values).value_at_risk[:, None])
    if arguments.json:
        options.print_json({**_plain_data(risk, moves), "simulated": arguments.demo})
    else:
        title = f"Risk at {iso(prices.times[-1])}{options.label(arguments)}"
        print(title, *_paragraphs(risk, moves), sep="\n\n")
    for note in repair_notes([each for each in model.repairs if each.asset in values]):
        print(note, file=sys.stderr)
    if risk.not_counted:
        print(words.not_counted_text(risk), file=sys.stderr)


def _from_file(arguments: argparse.Namespace) -> tuple[Prices, "Holdings"]:
    from services.sources.files.holdings import read_holdings

    spelling = take_spelling(arguments)
    rows = read_holdings(arguments.holdings, spelling.decimal, spelling.encoding)
    prices = options.prices_from(arguments, (*(name for name, _ in rows), *_tried(arguments)))
    values: dict[str, float] = {}
    for name, value in rows:
        asset = options.asset_named(arguments, prices, name)
        values[asset] = values.get(asset, 0.0) + value
    return prices, {asset: {asset: value} for asset, value in values.items() if value}


def _from_book(arguments: argparse.Namespace) -> tuple[Prices, "Holdings"]:
    from services.book.risk import holdings_of, with_held
    from services.commands.book_access import priced_book

    if arguments.until is not None:
        raise UserError("--until needs --holdings: the stored book is judged as it stands now.")
    view = priced_book(required_source(arguments)).view
    if not (holdings := holdings_of(view.reviews)):
        raise UserError("This market's book has no open position. Add one, or name a file with --holdings.")
    prices = options.prices_from(arguments, tuple(_tried(arguments)))
    return prices if view.prices is None else with_held(prices, view.prices), holdings


def _tried(arguments: argparse.Namespace) -> list[str]:
    return [name for name, _ in arguments.what_if or ()]


def _moves(
    arguments: argparse.Namespace, prices: Prices, values: dict[str, float], risk: "BookRisk"
) -> list[tuple[str, float]]:
    """The moves to try: those asked for, or else a fall of the largest holding."""
    if not arguments.what_if:
        return [(max(risk.sensitivities, key=lambda asset: abs(values.get(asset, 0))), _USUAL_FALL)]
    moves = [(options.asset_named(arguments, prices, name), move) for name, move in arguments.what_if]
    if lacking := [asset for asset, _ in moves if asset not in risk.sensitivities]:
        raise UserError(f"{lacking[0]} has too few recent prices to say how the rest move with it.")
    return moves


def _paragraphs(risk: "BookRisk", moves: list[tuple[str, float]]) -> list[str]:
    positions = ((each.name, rough_money(each.gross), f"{each.share:z.0%}") for each in risk.positions)
    clusters = (
        (e.cluster.name, listed(e.positions), rough_money(e.net, True), rough_money(e.gross))
        for e in risk.clusters
    )
    return [
        "\n".join([words.risk_headline(risk), words.risk_record(risk), words.exposure_text(risk)]),
        table([("Position", "Gross", "Share of risk"), *positions]),
        table([("Cluster", "From", "Net", "Gross"), *clusters], text_columns=2),
        "\n".join(words.what_if_text(risk, asset, move) for asset, move in moves),
    ]


def _plain_data(risk: "BookRisk", moves: list[tuple[str, float]]) -> dict[str, Any]:
    passed, estimates = risk.record
    return {
        "time": iso(risk.times[-1]),
        "var_95": risk.value_at_risk,
        "expected_shortfall": risk.track.shortfall,
        "past_estimates": estimates,
        "past_passed": passed,
        "gross": risk.gross,
        "net": risk.net,
        "market_exposure": risk.market_exposure,
        "positions": risk.positions,
        "clusters": [
            {
                "name": e.cluster.name,
                "assets": e.cluster.assets,
                "net": e.net,
                "gross": e.gross,
                "positions": e.positions,
            }
            for e in risk.clusters
        ],
        "what_if": [{"asset": a, "move": move, "profit": risk.sensitivities[a] * move} for a, move in moves],
        "not_counted": risk.not_counted,
    }


def _move(text: str) -> tuple[str, float]:
    asset, _, size = text.rpartition(":")
    if not asset or not -1 <= (move := options.per_cent(size)) <= _LARGEST_RISE:
        raise argparse.ArgumentTypeError(
            f"needs an asset and a move of -100 to 1000%, such as SOL:-10, not {text!r}"
        )
    return asset, move
