"""Refits the weights that turn the alarm's statistics into evidence.

    uv run --with torch python -m benchmarks.fit_alarm PANEL [PANEL ...]

It learns from the first half of each panel. Name a panel twice to give it more weight.
PyTorch is needed here only: lassowatch itself runs the network with numba.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from benchmarks.common import read_panel
from benchmarks.examples import EXAMPLE_BARS, JUDGED, Examples, gather
from models.alarm.bar_inputs import BAR_INPUTS
from models.alarm.detector import INPUT_NAMES
from models.alarm.network import INPUT_LIMIT, NetworkWeights
from services.engine.alarm import WEIGHTS_FILE
from services.engine.fitted import FittedFile, write_weights
from services.engine.quality import clean_returns

READING_UNITS, MEMORY_UNITS, FIRST_UNITS, SECOND_UNITS = 24, 32, 80, 32
BATCH, LEARNING_RATE, PASSES, DECAY = 256, 3e-3, 6, 0.06
SHORTEST_EXAMPLE = 44
SEEDS = (0, 1)
DATA = "Breaks planted in simulated markets and in the first half of each panel that the command names"


class Network(nn.Module):
    """What `models.alarm.network.break_odds` computes, on batches of examples."""

    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        self.mean, self.scale = sample.mean(0), sample.std(0)
        self.carried: torch.Tensor | None = None
        self.reading = nn.Linear(BAR_INPUTS, READING_UNITS)
        self.memory = nn.GRU(READING_UNITS, MEMORY_UNITS, batch_first=True)
        self.first = nn.Linear(len(self.mean) + MEMORY_UNITS, FIRST_UNITS)
        self.dropout = nn.Dropout(0.1)
        self.second, self.last = nn.Linear(FIRST_UNITS, SECOND_UNITS), nn.Linear(SECOND_UNITS, 1)

    def forward(self, statistics: torch.Tensor, bar_inputs: torch.Tensor) -> torch.Tensor:
        # Each batch starts from the last one's memory, as a running watch never starts from zero.
        memory, last = self.memory(self.reading(self._scaled(bar_inputs)).relu(), self.carried)
        memory, self.carried = memory[:, JUDGED], last.detach()
        hidden = self.dropout(self.first(torch.cat([self._scaled(statistics), memory], 2)).relu())
        return self.last(self.second(hidden).relu())[..., 0]

    def _scaled(self, values: torch.Tensor) -> torch.Tensor:
        columns = slice(-values.shape[-1], None)
        return ((values.float() - self.mean[columns]) / self.scale[columns]).clamp(-INPUT_LIMIT, INPUT_LIMIT)

    def plain_data(self) -> dict[str, list]:
        gru = self.memory
        layers = [(self.reading.weight, self.reading.bias), (gru.weight_ih_l0, gru.bias_ih_l0)]
        layers += [(gru.weight_hh_l0, gru.bias_hh_l0)]
        layers += [(layer.weight, layer.bias) for layer in (self.first, self.second, self.last)]
        tensors = [self.mean, self.scale, *(torch.vstack([weight.T, bias]) for weight, bias in layers)]
        rounded = (tensor.double().round(decimals=3).tolist() for tensor in tensors)
        return dict(zip(NetworkWeights._fields, rounded, strict=True))


def fit(examples: Examples) -> Network:
    torch.manual_seed(0)
    statistics, bar_inputs, is_break = map(torch.from_numpy, examples)
    network, steps = Network(statistics[::5, -1].float()), len(is_break) // BATCH
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=PASSES * steps)
    for _ in range(PASSES):
        for batch in torch.randperm(len(is_break))[: steps * BATCH].view(steps, BATCH):
            # At one fixed length, the memory would find a break's onset by counting bars.
            bars = int(torch.randint(SHORTEST_EXAMPLE, EXAMPLE_BARS + 1, ()))
            odds = network(statistics[batch], bar_inputs[batch, -bars:])
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                odds, is_break[batch, None].expand_as(odds).float()
            ).backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("panels", nargs="+")
    parser.add_argument("--runs", type=int, default=1_500, help="random watchlists to learn from")
    arguments = parser.parse_args()
    halves = [clean_returns(prices[: len(prices) // 2]) for prices in map(read_panel, arguments.panels)]
    with ProcessPoolExecutor(len(SEEDS)) as pool:
        parts = list(pool.map(partial(gather, halves, arguments.runs // len(SEEDS)), SEEDS))
    weights = fit(Examples(*map(np.concatenate, zip(*parts, strict=True)))).plain_data()
    command = " ".join(["python -m benchmarks.fit_alarm", *(Path(path).name for path in arguments.panels)])
    write_weights(WEIGHTS_FILE, FittedFile(command, DATA, INPUT_NAMES, weights))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
