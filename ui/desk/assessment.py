"""A pair's verdict and scatter, which can be shown before any copula is fitted."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from services.core.costs import Costs
from services.core.positions import FrozenSpread
from ui.desk.base import DeskBars
from ui.desk.cloud import Cloud, Scale, plain_cloud

if TYPE_CHECKING:
    from services.desk.verdict import Judgement
    from services.desk.windows import PairWindow


@dataclass(frozen=True, eq=False)
class PairAssessment:
    judgement: "Judgement"
    cloud: Cloud | None
    frozen: FrozenSpread | None
    """The position's spread, where the pair is held."""

    @property
    def window(self) -> "PairWindow":
        return self.judgement.window

    @property
    def legs(self) -> tuple[str, str]:
        return self.window.a, self.window.b

    def has_subject_of(self, other: "PairAssessment") -> bool:
        return (self.legs, self.frozen) == (other.legs, other.frozen)

    def continues(self, earlier: "PairAssessment") -> bool:
        """Whether it is about the same pair, at the same bar or a later one."""
        then, now = earlier.window.times, self.window.times
        return self.has_subject_of(earlier) and bool(len(then) and len(now) and then[-1] <= now[-1])


def assess_pair(
    bars: DeskBars,
    pair: tuple[str, str],
    frozen: FrozenSpread | None,
    look_back: int,
    costs: Costs,
    scale: Scale,
) -> PairAssessment:
    """Judge the pair, on the `frozen` spread if it is held. Call it off the GUI thread."""
    from services.desk.verdict import as_frozen, judge_in_market
    from ui.desk.markets import pair_screen

    screen = pair_screen(bars, look_back)
    a, b = (frozen.a.name, frozen.b.name) if frozen else pair
    judgement = judge_in_market(screen, a, b, costs)
    if frozen:
        judgement = as_frozen(judgement, screen.market, frozen)
    returns = judgement.window.returns[judgement.window.complete]
    return PairAssessment(judgement, plain_cloud(returns, scale) if len(returns) else None, frozen)
