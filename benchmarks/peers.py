"""The tools that lassowatch is measured against."""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.covariance import graphical_lasso as sklearn_lasso

from models.arrays import Floats
from models.divergence import conditional_kl
from models.glasso import optimality_residual

RESIDUAL = 1e-4
_SCRIPT = Path(__file__).with_name("glassofast.R")
_THRESHOLDS = (1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 1e-8)
_PATIENCE_S = 120


def glassofast_seconds(corr: Floats, alpha: float, earlier: Floats | None = None) -> float:
    """R's glassoFast at its loosest threshold that reaches `RESIDUAL`; infinity if it never does.

    Timed inside R. With `earlier`, it starts warm from its fit of that matrix.
    """
    with tempfile.TemporaryDirectory() as folder:
        corr.tofile(Path(folder, "corr"))
        if earlier is not None:
            earlier.tofile(Path(folder, "earlier"))
        for threshold in _THRESHOLDS:
            arguments = [folder, len(corr), alpha, threshold, "cold" if earlier is None else "warm"]
            command = ["Rscript", _SCRIPT, *map(str, arguments)]
            try:
                seconds = subprocess.run(command, capture_output=True, check=True, timeout=_PATIENCE_S).stdout
            except subprocess.TimeoutExpired:
                break
            precision = np.fromfile(Path(folder, "precision")).reshape(corr.shape)
            if optimality_residual(corr, alpha, precision, np.linalg.inv(precision)) <= RESIDUAL:
                return float(seconds)
    return np.inf


def usual_recipe(returns: Floats, reference_bars: int = 720, recent_bars: int = 48) -> Floats | None:
    """The newest bar's KL scores from two scikit-learn fits; None where its solver gives up."""
    windows = returns[-reference_bars - recent_bars : -recent_bars], returns[-recent_bars:]
    with warnings.catch_warnings(action="ignore"):
        try:
            reference, recent = (sklearn_lasso(np.corrcoef(window.T), 0.3)[1] for window in windows)
        except FloatingPointError:
            return None
    return np.maximum(conditional_kl(reference, recent), conditional_kl(recent, reference))
