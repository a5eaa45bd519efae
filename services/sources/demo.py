"""A simulated market: the same bars on every run, without end.

Returns are a market factor, a sector factor and an own part, each with Student-t shocks and a volatility
that wanders. Time is cut into episodes, and each begins with one scripted event.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import count, islice

import numpy as np

from models.arrays import Floats
from services.core.prices import Prices
from services.core.times import HOUR_MS

_SECTORS = (
    ("Oak", "Elm", "Ash", "Fir", "Yew", "Pine"),
    ("Owl", "Jay", "Wren", "Crow", "Lark", "Swan"),
    ("Cod", "Eel", "Pike", "Carp", "Tuna", "Sole"),
    ("Jade", "Opal", "Onyx", "Ruby", "Slate", "Flint"),
    ("Nile", "Rhine", "Seine", "Volga", "Congo", "Indus"),
)
ASSETS = tuple(f"sim{name}" for sector in _SECTORS for name in sector)
PAIRS = (("simOak", "simElm"), ("simOwl", "simJay"), ("simCod", "simEel"))
"""Cointegrated: the second of each follows the first. No scripted event touches them."""

START_MS = 1_704_067_200_000
INTERVAL_MS = HOUR_MS
EPISODE_BARS = 60
PAST_EPISODES = 25
"""What the window holds at launch."""
BARS = 3_000
"""What one-shot commands read."""

_SEED = 7
_CALM_EPISODES = 8
_BREAK_BARS, _FAULT_BARS, _CRASH_BARS = 48, 12, 2
_TAIL_DEGREES = 5
_MARKET_SIZE, _SECTOR_SIZE, _OWN_SIZE, _SPREAD_SIZE = 0.005, 0.0035, 0.0025, 0.002
_VOLATILITY_MEMORY, _SPREAD_MEMORY = 0.98, 0.92
_LEVEL_MEMORY = 1 - 2e-5  # Keeps prices readable after weeks of play, yet looks like a random walk.

_SECTOR_OF = np.repeat(np.arange(len(_SECTORS)), [len(sector) for sector in _SECTORS])
_LEADERS, _FOLLOWERS = np.array([[ASSETS.index(name) for name in pair] for pair in PAIRS]).T
_SCRIPTED_ASSETS = np.random.default_rng(_SEED).permutation(
    np.setdiff1d(np.arange(len(ASSETS)), [_LEADERS, _FOLLOWERS])
)


class Scenario(StrEnum):
    RUN_AWAY = "run away"
    DECOUPLE = "decouple"
    CHANGE_SECTOR = "change sector"
    NOISE = "noise"
    CRASH = "crash"
    FREEZE = "freeze"
    HALT = "halt"


_SCRIPT = (
    Scenario.RUN_AWAY,
    Scenario.DECOUPLE,
    Scenario.CHANGE_SECTOR,
    Scenario.FREEZE,
    Scenario.NOISE,
    Scenario.DECOUPLE,
    Scenario.CRASH,
    Scenario.CHANGE_SECTOR,
    Scenario.RUN_AWAY,
    Scenario.NOISE,
    Scenario.HALT,
)


@dataclass(frozen=True)
class ScriptedEvent:
    scenario: Scenario
    asset: str
    """A crash hits all the others too."""
    time_ms: int


def scripted(episode: int) -> ScriptedEvent | None:
    """An episode's event. The plainest break plays first, so that the window has news within seconds."""
    if episode < _CALM_EPISODES:
        return None
    scenario = _SCRIPT[(episode - PAST_EPISODES) % len(_SCRIPT)]
    asset = ASSETS[_SCRIPTED_ASSETS[episode % len(_SCRIPTED_ASSETS)]]
    return ScriptedEvent(scenario, asset, START_MS + episode * EPISODE_BARS * INTERVAL_MS)


def demo_prices(bars: int = BARS) -> Prices:
    return take(episodes(), math.ceil(bars / EPISODE_BARS))[:bars]


def take(stream: Iterator[Prices], episode_count: int) -> Prices:
    """The next episodes as one table."""
    times, closes = zip(*((each.times, each.closes) for each in islice(stream, episode_count)), strict=True)
    return Prices(np.concatenate(times), ASSETS, np.concatenate(closes), INTERVAL_MS)


def episodes() -> Iterator[Prices]:
    market = _Simulation()
    for episode in count():
        bars = episode * EPISODE_BARS + np.arange(EPISODE_BARS, dtype=np.int64)
        yield Prices(START_MS + bars * INTERVAL_MS, ASSETS, market.closes(scripted(episode)), INTERVAL_MS)


class _Autoregression:
    """Sums of shocks that fade by `memory` each bar, carried from one episode to the next."""

    def __init__(self, size: int, memory: float) -> None:
        self.value = np.zeros(size)
        self._memory = memory

    def path(self, shocks: Floats) -> Floats:
        path = np.empty_like(shocks)
        for bar, shock in enumerate(shocks):
            path[bar] = self.value = self._memory * self.value + shock
        return path


class _Simulation:
    def __init__(self) -> None:
        self._random = np.random.default_rng(_SEED)
        self._first_closes = 10 ** self._random.uniform(0, 3, len(ASSETS))
        self._betas = self._random.uniform(0.8, 1.3, len(ASSETS))
        self._volatility = _Autoregression(1 + len(_SECTORS) + len(ASSETS), _VOLATILITY_MEMORY)
        self._spreads = _Autoregression(len(PAIRS), _SPREAD_MEMORY)
        self._levels = _Autoregression(len(ASSETS), _LEVEL_MEMORY)

    def closes(self, event: ScriptedEvent | None) -> Floats:
        market, sectors, own = np.split(self._shocks(), [1, 1 + len(_SECTORS)], axis=1)
        factors = _MARKET_SIZE * market + _SECTOR_SIZE * sectors
        returns = self._betas * factors[:, _SECTOR_OF] + _OWN_SIZE * own
        if event:
            self._apply_scenario(event, returns, factors, own)
        levels = self._levels.path(returns)
        levels[:, _FOLLOWERS] = levels[:, _LEADERS] + self._spreads.path(_SPREAD_SIZE * own[:, _FOLLOWERS])
        closes = self._first_closes * np.exp(levels)
        if event and event.scenario is Scenario.HALT:
            closes[:_FAULT_BARS, ASSETS.index(event.asset)] = np.nan
        if event and event.scenario is Scenario.FREEZE:
            closes[:_FAULT_BARS, ASSETS.index(event.asset)] = closes[0, ASSETS.index(event.asset)]
        return closes

    def _shocks(self) -> Floats:
        """One column for the market, then one per sector and per asset."""
        shape = (EPISODE_BARS, len(self._volatility.value))
        wander = 0.02 * self._random.standard_normal(shape) + 0.06 * self._random.standard_normal(
            (shape[0], 1)
        )
        return np.exp(self._volatility.path(wander)) * self._random.standard_t(_TAIL_DEGREES, shape)

    def _apply_scenario(self, event: ScriptedEvent, returns: Floats, factors: Floats, own: Floats) -> None:
        column = ASSETS.index(event.asset)
        changed, own_part = returns[:_BREAK_BARS, column], _OWN_SIZE * own[:_BREAK_BARS, column]
        match event.scenario:
            case Scenario.RUN_AWAY:
                surge = 0.05 * self._random.choice([-1, 1]) * 0.85 ** np.arange(_BREAK_BARS)
                changed[:] = surge + 3 * own_part
            case Scenario.DECOUPLE:
                changed[:] = self._random.permutation(changed)
            case Scenario.CHANGE_SECTOR:
                changed[:] = self._betas[column] * factors[:_BREAK_BARS, _SECTOR_OF[column] - 1] + own_part
            case Scenario.NOISE:
                changed += 3 * own_part
            case Scenario.CRASH:
                returns[:_CRASH_BARS] -= 0.07 * self._betas
