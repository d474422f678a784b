"""ved's own model files, behind the protocol that anyone's policy uses."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ved_core.chunks import ActionChunk
from ved_core.model_file import read_card
from ved_core.poses import invert
from ved_core.rig import Rig
from ved_policy.baselines.config import sees_images
from ved_policy.baselines.policy import ImagePolicy
from ved_policy.diagnostics.protocol import View
from ved_policy.network.inputs import prepare
from ved_policy.policy import Policy


class CloudModel:
    def __init__(self, policy: Policy, rig: Rig) -> None:
        self._policy, self._rig = policy, rig
        self.card, self.sees = policy.card, policy.card.cloud

    def act(self, view: View) -> ActionChunk:
        assert view.cloud is not None
        chunk = self._policy.act(view.cloud, view.stamp, self._rig)
        if self.sees.frame == "base":
            return chunk
        # A recording may have another calibration than the rig's.
        camera_from_base = invert(self._rig.camera.base_from_camera.matrix())
        return replace(chunk, poses=view.base_from_camera @ camera_from_base @ chunk.poses)

    @torch.inference_mode()
    def readout(self, view: View) -> np.ndarray:
        assert view.cloud is not None
        network = self._policy.network
        return network.readout(prepare([view.cloud], self.sees, network.config))[0].cpu().numpy()


class ImageModel:
    sees = "image"

    def __init__(self, policy: ImagePolicy) -> None:
        self._policy, self.card = policy, policy.card

    def act(self, view: View) -> ActionChunk:
        assert view.frame is not None
        return self._policy.act(view.frame)

    def reset(self) -> None:
        self._policy.reset()


def load_model(path: Path, rig: Rig, seed: int) -> CloudModel | ImageModel:
    # Other thread counts round differently, and a diagnosis should not depend on the cores.
    torch.set_num_threads(1)
    if sees_images(read_card(path)):
        return ImageModel(ImagePolicy.load(path, seed=seed))
    return CloudModel(Policy.load(path, seed=seed), rig)
