"""The desk's saved choices: its costs and backtest plan, the look-back and the notional."""

from services.core.costs import Costs, usual_costs
from services.desk.defaults import FEWEST_BARS, MOST_BARS, NOTIONAL, WINDOW_BARS
from services.desk.plan import Plan
from ui.base.session import Session

_LOOK_BACK_SECTION = "look-back"
_NOTIONAL_SECTION = "notional"


def saved_plan(session: Session) -> Plan:
    """The backtest's plan, whose costs serve the whole desk."""
    return session.preferences.section(*_plan_section(session))


def save_plan(session: Session, plan: Plan) -> None:
    session.preferences.save_section(_plan_section(session)[0], plan)
    session.changed.emit()


def _plan_section(session: Session) -> tuple[str, Plan]:
    """Stocks and currencies have a plan of their own, so that they never pay the costs set for coins."""
    costs = usual_costs(session.snapshot.history.prices) if session.snapshot else Costs()
    return "backtest" if costs == Costs() else "weekday backtest", Plan(costs=costs)


def saved_look_back(session: Session) -> int:
    """The bars that the scanner and the Pair page both judge a pair on."""
    return min(max(session.preferences.section(_LOOK_BACK_SECTION, WINDOW_BARS), FEWEST_BARS), MOST_BARS)


def save_look_back(session: Session, bars: int) -> None:
    session.preferences.save_section(_LOOK_BACK_SECTION, bars)
    session.changed.emit()


def saved_notional(session: Session) -> float:
    return session.preferences.section(_NOTIONAL_SECTION, NOTIONAL)


def save_notional(session: Session, notional: float) -> None:
    session.preferences.save_section(_NOTIONAL_SECTION, notional)
