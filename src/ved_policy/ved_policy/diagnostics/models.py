"""ved's own model files, behind the protocol that anyone's policy uses."""

from pathlib import Path

import numpy as np
import torch

from ved_core.chunks import ActionChunk
from ved_core.rig import Rig
from ved_policy.diagnostics.protocol import View
from ved_policy.network.inputs import prepare
from ved_policy.policy import Policy


class CloudModel:
    def __init__(self, policy: Policy, rig: Rig) -> None:
        self._policy, self._rig = policy, rig
        self.card, self.sees = policy.card, policy.card.cloud

    def act(self, view: View) -> ActionChunk:
        assert view.cloud is not None
        return self._policy.act(view.cloud, view.stamp, self._rig)

    @torch.inference_mode()
    def readout(self, view: View) -> np.ndarray:
        assert view.cloud is not None
        network = self._policy.network
        return network.readout(prepare([view.cloud], self.sees, network.config))[0].cpu().numpy()


def load_model(path: Path, rig: Rig, seed: int) -> CloudModel:
    return CloudModel(Policy.load(path, seed=seed), rig)
