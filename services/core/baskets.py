"""Several assets that trade as one leg."""

import math
from collections.abc import Mapping

from msgspec import Struct

from services.core.errors import UserError
from services.core.prices import Prices

MOST_BASKET_ASSETS = 9


class Basket(Struct, frozen=True):
    """Assets that count as one, whose log price is the weighted sum of theirs. It may hold a single one."""

    assets: tuple[str, ...]
    weights: tuple[float, ...] = (1.0,)

    @property
    def name(self) -> str:
        return "+".join(self.assets)

    def price(self, prices: Mapping[str, float]) -> float:
        return math.prod(
            prices[asset] ** weight for asset, weight in zip(self.assets, self.weights, strict=True)
        )


def basket_names(prices: Prices, typed: str) -> tuple[str, ...]:
    """The assets of a leg as a user typed it: one name, or several joined by ``+``."""
    whole = typed.upper() in map(str.upper, prices.assets)
    parts = [typed] if whole else [part.strip() for part in typed.split("+")]
    names = tuple(dict.fromkeys(prices.assets[prices.column(part)] for part in parts))
    if len(names) > MOST_BASKET_ASSETS:
        raise UserError(f"A basket holds at most {MOST_BASKET_ASSETS} assets, not {len(names)}.")
    return names
