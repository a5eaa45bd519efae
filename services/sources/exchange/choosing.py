"""From what a user asks for to the source that it means. Does not import ccxt."""

from collections.abc import Sequence

from msgspec.structs import replace

from services.core.errors import UserError
from services.sources.exchange.coins import means_perpetual, typed_quote
from services.sources.exchange.venues import HOME_QUOTES, venue_for
from services.sources.spec import ExchangeSource, ccxt_id, is_perpetual, market_id


def settled(source: ExchangeSource, names: Sequence[str] = ()) -> ExchangeSource:
    """The source with its market and quote worked out, in the one spelling under which it is saved.

    Its symbols, and any other `names` typed with it, choose perpetuals if one of them means a perpetual.
    """
    names = (*source.symbols, *names)
    perpetual = next(filter(means_perpetual, names), None)
    if source.market == "spot" and perpetual:
        raise UserError(f"{perpetual} is a perpetual, but --market is spot.")
    if source.market == "spot" and is_perpetual(source):
        raise UserError(f"{venue_for(source).name} is watched in perpetuals only. Leave out --market.")
    source = replace(source, market="perp") if perpetual else source
    key, exchange = market_id(source), ccxt_id(source)
    quote = source.quote or (None if typed_quote(names) else HOME_QUOTES.get(key))
    return replace(source, exchange=exchange, market=None if exchange == key else "perp", quote=quote)
