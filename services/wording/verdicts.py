"""A pair's verdict in words."""

from models.arrays import Floats
from models.pairs.relation import relation_change
from models.pairs.spread import Reference
from services.book.review import Review
from services.core.times import duration
from services.desk.defaults import FEWEST_BARS, STRETCHED_Z
from services.desk.statuses import Obstacle
from services.desk.verdict import Finding, Judgement, Spread, Verdict
from services.desk.windows import PairWindow
from services.wording.book import legs_text, money
from services.wording.obstacles import OBSTACLE_WORDS
from services.wording.repairs import repair_notes


def headline(judgement: Judgement) -> str:
    if judgement.verdict is Verdict.BROKEN and judgement.spread and abs(judgement.spread.z) < STRETCHED_Z:
        return "The relation has broken"
    if judgement.verdict is Verdict.NOT_TRADEABLE and judgement.obstacle:
        return OBSTACLE_WORDS[judgement.obstacle].capitalize()
    if judgement.verdict is Verdict.UNSTABLE and judgement.obstacle is Obstacle.CHANCE:
        return f"{OBSTACLE_WORDS[judgement.obstacle].capitalize()}: {judgement.verdict}"
    return judgement.verdict.capitalize()


def reason(judgement: Judgement) -> str:
    """Explain the verdict in a sentence or two, with its numbers."""
    window, finding = judgement.window, judgement.finding
    notes = repair_notes(window.repairs)
    if judgement.spread is None:
        return " ".join([_why_no_spread(window, finding), *notes])
    words = _about_spread(judgement, judgement.spread)
    if window.bars_behind:
        words += f" A leg has had no price for the last {duration(window.bars_behind * window.interval_ms)}."
    return " ".join([words, *notes])


def _describe_break(a: str, b: str, returns: Floats, reference: Reference) -> str:
    """Say what changed in the newest rows of (bars, 2) returns."""
    usual = reference.relation
    slope, noise = relation_change(returns, usual)
    return (
        f"{a} no longer follows {b} as it did: slope {usual.slope:.2f} to {slope:.2f}, "
        f"unhedged moves {noise:.1f} times their usual size"
    )


def _why_no_spread(window: PairWindow, finding: Finding) -> str:
    both = f"{window.a} and {window.b}"
    return {
        Finding.NO_RECENT_PRICE: f"{both} have not both had a price in the last {window.bars_behind:,} bars.",
        Finding.FEW_BARS: f"{both} share {len(window)} bars, and a verdict needs {FEWEST_BARS}.",
        Finding.A_STUCK: f"The price of {window.a} has stopped changing.",
        Finding.B_STUCK: f"The price of {window.b} has stopped changing.",
        Finding.FEW_MOVES: f"{both} seldom move in the same bar.",
        Finding.ONE_SERIES: f"{both} are one series: there is no spread.",
    }[finding]


def _about_spread(judgement: Judgement, spread: Spread) -> str:
    window, finding = judgement.window, judgement.finding
    a, b, z = window.a, window.b, spread.z
    place = f"{a} is {abs(z):.1f} standard deviations {'dear' if z > 0 else 'cheap'} against {b}"
    if finding is Finding.BREAK:
        since = window.returns[-spread.test.broken_bars[-1] :]
        return f"{_describe_break(a, b, since, spread.reference)}, over the last {len(since)} bars. {place}."
    if judgement.obstacle is Obstacle.BROKEN and finding is not Finding.RUNAWAY:
        return f"{place}. Seen the other way round, {b} no longer follows {a} as it did."
    if finding is Finding.OBSTACLE and judgement.obstacle:
        return f"{place}. {_why_no_trade(judgement.obstacle, judgement.pairs_tried)}"
    return {
        Finding.NO_REVERSION: f"The spread of {a} against {b} has not kept returning to a mean "
        f"(p = {spread.coint_p:.2f}), so its z-score promises nothing.",
        Finding.NO_HEDGE: f"The spread keeps to a range, but {b} hedges little of what {a} does.",
        Finding.RUNAWAY: f"{place}, much further than a spread that still reverts would go.",
        Finding.STRETCHED: f"{place}, and still follows it from bar to bar.",
        Finding.IN_LINE: f"{place}, within the usual range, and follows it from bar to bar.",
    }[finding]


def _why_no_trade(obstacle: Obstacle, pairs_tried: int) -> str:
    among = f"among {pairs_tried:,} pairs" if pairs_tried else "over the whole window"
    return {
        Obstacle.CHANCE: f"The spread has kept to a range, but {among} that could be chance.",
        Obstacle.PEGGED: "A pegged price keeps to a range by itself.",
        Obstacle.COARSE: "Over a third of one leg's closes repeat, so you could not trade at them.",
        Obstacle.TWINS: "Its gaps close within a bar, before an order could be filled.",
        Obstacle.UNHEDGED: "The legs hedge each other too little, or one keeps to a range by itself.",
        Obstacle.TIGHT: "Two standard deviations of the spread do not pay for a round trip.",
        Obstacle.STUCK: "The price of one leg has stopped changing.",
    }[obstacle]


def held_reason(judgement: Judgement, review: Review, is_now: bool) -> str:
    """Describe a held pair by its position. `judgement` has the position's spread."""
    place = (
        f" Its z-score is {judgement.spread.z:+.1f}, on the spread frozen at entry."
        if judgement.spread
        else ""
    )
    profit = f" Profit: {money(review.valuation.profit, True)}." if is_now else ""
    return f"You are {legs_text(review.position)}.{profit}{place}"
