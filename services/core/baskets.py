"""Several assets that trade as one leg."""

import math
from collections.abc import Mapping

from msgspec import Struct


class Basket(Struct, frozen=True):
    """Its log price is the weighted sum of its assets' log prices. One asset alone is a basket too."""

    assets: tuple[str, ...]
    weights: tuple[float, ...] = (1.0,)

    @property
    def name(self) -> str:
        return "+".join(self.assets)

    def price(self, prices: Mapping[str, float]) -> float:
        return math.prod(
            prices[asset] ** weight for asset, weight in zip(self.assets, self.weights, strict=True)
        )
