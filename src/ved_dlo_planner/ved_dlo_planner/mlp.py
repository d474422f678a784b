"""The paper's network, two hidden layers with ReLU, in NumPy so that planning needs no torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Mlp:
    """Each layer is (inputs + 1, outputs), with the bias as its last row."""

    layers: tuple[np.ndarray, ...]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values, np.float32)
        for index, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if index else values) @ layer[:-1] + layer[-1]
        return values
