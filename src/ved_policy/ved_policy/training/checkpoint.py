"""A training run's state, saved as it goes so that a killed run resumes exactly."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from ved_core.errors import ConfigError
from ved_core.files import whole


class Checkpoint:
    """
    Args:
        identity: Names the data and the recipe. A checkpoint of another run is refused.
    """

    def __init__(
        self, path: Path, identity: str, network: torch.nn.Module, optimizer: torch.optim.Optimizer
    ) -> None:
        self.path, self._identity = path, identity
        self._network, self._optimizer = network, optimizer

    def save(self, losses: list[float]) -> None:
        tensors = {f"network/{name}": value for name, value in self._network.state_dict().items()}
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items()}
        with whole(self.path) as draft:
            save_file(tensors | {"losses": torch.tensor(losses)}, draft, {"run": self._identity})

    def restore(self) -> list[float]:
        """Load the saved state, if there is one, and return the loss of each step so far."""
        if not self.path.exists():
            return []
        try:
            with safe_open(self.path, "pt") as file:
                same_run = (file.metadata() or {}).get("run") == self._identity
        except SafetensorError:
            same_run = False
        if not same_run:
            raise ConfigError(
                f"{self.path} is from a run with other data or settings. "
                "Repeat that run's command to resume it, or delete the file to start again."
            )
        tensors = load_file(self.path)
        losses: list[float] = tensors.pop("losses").tolist()
        weights, optimizer = {}, self._optimizer.state_dict()
        for key, value in tensors.items():
            owner, *index, name = key.split("/")
            if owner == "network":
                weights[name] = value
            else:
                optimizer["state"].setdefault(int(index[0]), {})[name] = value
        self._network.load_state_dict(weights)
        self._optimizer.load_state_dict(optimizer)
        return losses
