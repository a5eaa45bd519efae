"""Reads and writes the fitted weights that ship with the engine, as plain JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from models.arrays import Floats


class FittedFile(msgspec.Struct):
    """Weights, with what is needed to make them again."""

    command: str
    data: str
    inputs: tuple[str, ...]
    """The names of the model's inputs, in order."""
    weights: dict[str, Any]


def read_weights(name: str, inputs: Sequence[str]) -> dict[str, Floats]:
    """The arrays of a weights file, which must have been fitted on these inputs."""
    fitted = msgspec.json.decode(Path(__file__).with_name(name).read_bytes(), type=FittedFile)
    if fitted.inputs != tuple(inputs):
        raise ValueError(f"{name} was fitted on other inputs. Fit it again with: {fitted.command}")
    return {part: np.array(values, np.float32) for part, values in fitted.weights.items()}


def write_weights(name: str, fitted: FittedFile) -> None:
    Path(__file__).with_name(name).write_bytes(msgspec.json.encode(fitted) + b"\n")
