"""The risk of a book: what it may lose, which positions bring that, and what it is really a bet on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from models.arrays import Floats, Ints, Mask, row_blocks
from models.median import row_medians
from models.portfolio.covariance import MOST_RETURNS, MarketCovariance, market_covariance
from models.portfolio.hedges import slopes
from models.portfolio.risk_rule import RISK_BARS
from models.portfolio.value_at_risk import FEWEST_RETURNS, RiskTrack, track_risk
from services.core.errors import UserError
from services.core.prices import Prices
from services.desk.clusters import Cluster, find_clusters
from services.desk.defaults import MOST_BARS_BEHIND
from services.desk.fitted import desk_fit
from services.desk.liquidity import is_pegged
from services.desk.moves import held_moves
from services.engine.quality import clean_prices

Holdings = Mapping[str, Mapping[str, float]]
"""By position, the signed value of each asset, by its exact name."""


@dataclass(frozen=True)
class PositionRisk:
    name: str
    gross: float
    share: float
    """Of the book's variance. The shares add up to one, and one that hedges the rest is negative."""


@dataclass(frozen=True)
class ClusterExposure:
    cluster: Cluster
    net: float
    gross: float
    positions: tuple[str, ...]
    """Those with a net value in it."""


@dataclass(frozen=True, eq=False)
class BookRisk:
    """Amounts are money. Losses are positive, and over the next 24 bars."""

    times: Ints
    track: RiskTrack
    gross: float
    """After netting each asset across the positions."""
    net: float
    market_exposure: float
    """The value in a typical asset that would move with the market as the book does."""
    positions: tuple[PositionRisk, ...]
    """The largest share first."""
    clusters: tuple[ClusterExposure, ...]
    """The largest net value first."""
    sensitivities: dict[str, float]
    """For each asset: the book's expected gain when it returns one, and the rest move with it."""
    not_counted: tuple[str, ...]
    """Held assets that lack a recent price, or enough of them."""

    @property
    def value_at_risk(self) -> float:
        return float(self.track.value_at_risk[-1])

    @cached_property
    def record(self) -> tuple[int, int]:
        """How many past estimates were passed, and how many there were. Their horizons do not overlap."""
        estimates, losses = self.track.value_at_risk[::-RISK_BARS], self.track.later_loss[::-RISK_BARS]
        return int(np.sum(losses > estimates)), int(np.isfinite(losses + estimates).sum())


def net_values(holdings: Holdings) -> dict[str, float]:
    """Each asset's value, summed over the positions."""
    net: dict[str, float] = {}
    for values in holdings.values():
        for asset, value in values.items():
            net[asset] = net.get(asset, 0.0) + value
    return net


class RiskModel:
    """Judges books at the newest bar of `prices`. Keep it for further questions about the same bar."""

    def __init__(self, prices: Prices) -> None:
        cleaned = clean_prices(prices)
        self.prices, self.repairs, self._moves = prices, cleaned.repairs, held_moves(cleaned)
        blocks = row_blocks(len(prices), len(prices.assets))
        self._market = np.concatenate([row_medians(self._moves[rows]) for rows in blocks])

    def track(self, values: Mapping[str, float]) -> RiskTrack:
        """The risk of these fixed values at every bar, each from the past alone."""
        values = {asset: values[asset] for asset in self.prices.assets if values.get(asset)}
        if not values:
            return RiskTrack(np.zeros(len(self.prices)), np.zeros(len(self.prices)), 0.0)
        moves = self._moves[:, [self.prices.assets.index(asset) for asset in values]]
        return track_risk(moves, self._market, np.array(list(values.values())), desk_fit().risk)

    def not_counted(self, assets: Iterable[str]) -> tuple[str, ...]:
        """Those that lack a recent price, or enough of them, so that their risk is unknown."""
        return tuple(sorted(set(assets).difference(compress(self.prices.assets, self._has_risk))))

    def _counted(self, holdings: Holdings) -> Floats:
        """(positions, assets) values, with zeros for assets whose risk is unknown."""
        table = np.array(
            [[values.get(asset, 0.0) for asset in self.prices.assets] for values in holdings.values()]
        )
        return np.where(self._has_risk, table, 0.0)

    def assess(self, holdings: Holdings) -> BookRisk:
        assets, table = self.prices.assets, self._counted(holdings)
        if not table.any():
            raise UserError(
                f"Risk needs a holding with {FEWEST_RETURNS} returns and a recent price, and there is none."
            )
        net, covariance = table.sum(axis=0), self._covariance
        contributions = table @ covariance.matrix @ net
        shares = contributions / (contributions.sum() or np.inf)
        positions = map(PositionRisk, holdings, np.abs(table).sum(axis=1).tolist(), shares.tolist())
        unknown = self.not_counted(assets)
        sensitivities = zip(assets, slopes(covariance, net[None])[0].tolist(), strict=True)
        return BookRisk(
            times=self.prices.times,
            track=self.track(dict(zip(assets, net.tolist(), strict=True))),
            gross=float(np.abs(net).sum()),
            net=float(net.sum()),
            market_exposure=float(net @ covariance.beta),
            positions=tuple(sorted(positions, key=lambda position: -position.share)),
            clusters=self._exposures(np.array(list(holdings)), table),
            sensitivities={asset: gain for asset, gain in sensitivities if asset not in unknown},
            not_counted=self.not_counted(net_values(holdings)),
        )

    @cached_property
    def _has_risk(self) -> Mask:
        closes = self.prices.closes
        # Unless it is pegged, a price that stands still is a dead feed and not a calm asset.
        recent = slice(-MOST_BARS_BEHIND - 1, None)
        alive = (np.abs(self._moves[recent]) > 0).any(axis=0) | is_pegged(closes[recent])
        return np.asarray((np.isfinite(closes).sum(axis=0) > FEWEST_RETURNS) & alive)

    @cached_property
    def _covariance(self) -> MarketCovariance:
        closes, moves = self.prices.closes[-MOST_RETURNS:], self._moves[-MOST_RETURNS:]
        return market_covariance(np.where(np.isfinite(closes), np.log1p(moves), np.nan))

    @cached_property
    def _clusters(self) -> tuple[Cluster, ...]:
        return find_clusters(self.prices)

    def _exposures(self, names: np.ndarray, table: Floats) -> tuple[ClusterExposure, ...]:
        exposures = []
        for cluster in self._clusters:
            held = table[:, list(map(self.prices.assets.index, cluster.assets))]
            if held.any():
                by_asset, adding = held.sum(axis=0), tuple(names[held.sum(axis=1) != 0].tolist())
                exposures.append(
                    ClusterExposure(cluster, float(by_asset.sum()), float(np.abs(by_asset).sum()), adding)
                )
        return tuple(sorted(exposures, key=lambda exposure: -abs(exposure.net)))
