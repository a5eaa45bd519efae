"""Copula families fitted to a pair's uniforms, through pyvinecopulib."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import chdtrc

from models.arrays import Floats
from models.pairs.copula_library import pv

Criterion = Literal["aic", "bic"]

FAMILIES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "Independence": (pv.BicopFamily.indep, ()),
    "Gaussian": (pv.BicopFamily.gaussian, ("rho",)),
    "Student t": (pv.BicopFamily.student, ("rho", "df")),
    "Clayton": (pv.BicopFamily.clayton, ("theta",)),
    "Gumbel": (pv.BicopFamily.gumbel, ("theta",)),
    "Frank": (pv.BicopFamily.frank, ("theta",)),
    "Joe": (pv.BicopFamily.joe, ("theta",)),
    "BB1": (pv.BicopFamily.bb1, ("theta", "delta")),
    "BB6": (pv.BicopFamily.bb6, ("theta", "delta")),
    "BB7": (pv.BicopFamily.bb7, ("theta", "delta")),
    "BB8": (pv.BicopFamily.bb8, ("theta", "delta")),
}
_CLASSIC = {"Gaussian", "Clayton", "Gumbel", "Frank"}
_FIT_TEST_CELLS = 5
_PER_CELL = 5
_EDGE = 1e-10
_FIT_THREADS = 4


@dataclass(frozen=True, eq=False)
class Copula:
    """One family and rotation, fitted by maximum likelihood."""

    family: str
    rotation: int
    parameters: dict[str, float]
    tau: float
    lower_tail: float
    """Tail dependence where a is low: with b low, or b high if the dependence is negative."""
    upper_tail: float
    aic: float
    bic: float
    from_tau: float | None
    """For the four classic families, the parameter that gives the sample's Kendall's tau."""
    at_bound: bool
    """A parameter was stopped at the end of its range."""

    @property
    def model(self) -> Any:
        """pyvinecopulib's `Bicop`. It is made anew each time, as one still held at exit counts as a leak."""
        values = np.array(list(self.parameters.values())).reshape(-1, 1)
        return pv.Bicop(FAMILIES[self.family][0], self.rotation, values if values.size else np.empty((0, 0)))

    @property
    def parameter_text(self) -> str:
        text = ", ".join(f"{name} {value:.3g}" for name, value in self.parameters.items())
        return f"{text} (at bound)" if self.at_bound else text

    @property
    def name(self) -> str:
        return f"{self.family} {self.rotation}°" if self.rotation else self.family

    def density(self, uniforms: Floats) -> Floats:
        return np.asarray(self.model.pdf(_inside(uniforms)))

    def sample(self, count: int) -> Floats:
        """The same (count, 2) draws every time."""
        return np.asarray(self.model.sample(count, seeds=[1]))


def fit_copulas(uniforms: Floats) -> tuple[tuple[Copula, ...], dict[str, str]]:
    """Fit each family to (n, 2) uniforms, at the rotations that suit the sign of their dependence.

    Also returns, by family, why any fit failed.
    """
    uniforms = _inside(uniforms)
    tau = kendall_tau(uniforms)
    rotations = (0, 180) if tau >= 0 else (90, 270)
    with ThreadPoolExecutor(_FIT_THREADS) as pool:
        tries = [
            (name, pool.submit(_fit, name, rotation, uniforms, tau))
            for name, (family, _) in FAMILIES.items()
            for rotation in ((0,) if family in pv.families.rotationless else rotations)
        ]
    fits, failures = [], {}
    for name, future in tries:
        try:
            fits.append(future.result())
        except (RuntimeError, ValueError) as error:
            failures[name] = str(error).strip()
    return tuple(fits), failures


def ranked(fits: tuple[Copula, ...], criterion: Criterion) -> tuple[Copula, ...]:
    return tuple(sorted(fits, key=lambda fit: getattr(fit, criterion)))


def quick_copula(uniforms: Floats) -> Any:
    """The best model by AIC among the families whose parameters follow from Kendall's tau."""
    controls = pv.FitControlsBicop(family_set=pv.families.itau, parametric_method="itau")
    return pv.Bicop.from_data(_inside(uniforms), controls)


def conditional_probabilities(model: Any, uniforms: Floats) -> Floats:
    """(n, 2): the chance of a lower first value given the second, and of a lower second given the first."""
    inside = _inside(uniforms)
    return np.column_stack([model.hfunc2(inside), model.hfunc1(inside)])


def fit_p_value(copula: Copula, uniforms: Floats) -> float:
    """A chi-squared test that the Rosenblatt transform fills a grid evenly, as under the true copula."""
    cells = int(np.clip(np.sqrt(len(uniforms) / _PER_CELL), 2, _FIT_TEST_CELLS))
    second = conditional_probabilities(copula.model, uniforms)[:, 1]
    counts, _, _ = np.histogram2d(uniforms[:, 0], second, bins=cells, range=[[0, 1], [0, 1]])
    expected = np.maximum(counts.sum(axis=1, keepdims=True) / cells, _EDGE)
    return float(chdtrc(cells * (cells - 1), ((counts - expected) ** 2 / expected).sum()))


def kendall_tau(pairs: Floats) -> float:
    x, y = np.ascontiguousarray(pairs.T)
    return float(pv.utils.wdm(x, y, "tau"))


def parameter_from_tau(family: str, tau: float) -> float:
    """A classic family's parameter, within its range. A negative tau is a rotation, or a change of sign."""
    return float(pv.Bicop(FAMILIES[family][0]).tau_to_parameters(tau).item())


def _fit(name: str, rotation: int, uniforms: Floats, sample_tau: float) -> Copula:
    family, names = FAMILIES[name]
    model = pv.Bicop(family, rotation)
    model.fit(uniforms)
    if not np.isfinite([model.aic(), model.tau]).all():
        raise ValueError("its likelihood is not finite")
    values = model.parameters.ravel()
    low, high = model.parameters_lower_bounds.ravel(), model.parameters_upper_bounds.ravel()
    lower_tail, upper_tail = model.taildep.max(axis=1).tolist()
    return Copula(
        family=name,
        rotation=rotation,
        parameters=dict(zip(names, map(float, values), strict=True)),
        tau=float(model.tau),
        lower_tail=lower_tail,
        upper_tail=upper_tail,
        aic=float(model.aic()),
        bic=float(model.bic()),
        from_tau=parameter_from_tau(name, sample_tau) if name in _CLASSIC else None,
        at_bound=bool((np.minimum(values - low, high - values) < 1e-4 * (high - low)).any()),
    )


def _inside(uniforms: Floats) -> Floats:
    return np.asfortranarray(np.clip(uniforms, _EDGE, 1 - _EDGE), dtype=np.float64)
