"""A network's weights, to and from a model file."""

from pathlib import Path

import torch

from ved_core.errors import DataError
from ved_core.model_file import ModelCard, read_tensors, write_model


def load_weights(network: torch.nn.Module, path: Path) -> None:
    weights = {name: torch.from_numpy(array) for name, array in read_tensors(path).items()}
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise DataError(f"The weights in {path} do not fit its architecture: {error}") from None


def save_weights(network: torch.nn.Module, card: ModelCard, path: Path) -> None:
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    write_model(path, card, weights)
