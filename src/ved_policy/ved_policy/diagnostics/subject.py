"""The policy under diagnosis: one of ved's models, or anyone's `module:factory`."""

import re
import sys
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ved_core.chunks import ActionChunk
from ved_core.cloud_config import CloudConfig, Embodiment
from ved_core.errors import ConfigError, DataError
from ved_core.frames import Observation
from ved_core.model_file import ModelCard
from ved_core.poses import is_rigid
from ved_core.rig import Rig
from ved_perception.canonicalize import Canonicalizer
from ved_policy.diagnostics.protocol import Diagnosable, View
from ved_policy.shipped import find_model

_FACTORY = re.compile(r"(?P<module>.+\.py|\w[\w.]*):(?P<factory>\w+)")
_VOXEL_SIZE = 0.005

_canonicalizer = lru_cache(maxsize=16)(Canonicalizer)


class Subject:
    """Makes a policy's input, and checks its answers.

    Attributes:
        cloud: How its clouds are made, or None if it sees images.
        card: None for someone else's policy.
    """

    def __init__(
        self, name: str, policy: Diagnosable, rig: Rig, card: ModelCard | None = None
    ) -> None:
        if not (hasattr(policy, "sees") and callable(getattr(policy, "act", None))):
            raise ConfigError(
                f"{name} must give an object with `sees` and `act(view)`; "
                f"it gave a {type(policy).__name__}."
            )
        self.name, self.rig, self.card = name, rig, card
        self._policy: Any = policy
        self.cloud = _cloud_config(name, policy.sees, rig)

    def look(
        self, observation: Observation, rig: Rig | None = None, mask: np.ndarray | None = None
    ) -> View:
        """Return the policy's input. `rig` and `mask` are a recording's own, if it has them."""
        return make_view(self.cloud, rig or self.rig, observation, mask)

    def reset(self) -> None:
        """Make the policy forget what it has seen."""
        if hasattr(self._policy, "reset"):
            self._policy.reset()

    def act(self, view: View) -> ActionChunk:
        """Return the chunk in the base frame. If the policy gives only poses, widths are NaN."""
        answer = self._policy.act(view)
        poses = _array(self.name, "act", getattr(answer, "poses", answer))
        if poses.ndim != 3 or poses.shape[1:] != (4, 4) or not len(poses):
            raise DataError(f"{self.name}: `act` must give (N, 4, 4) poses; got {poses.shape}.")
        if not is_rigid(poses):
            raise DataError(f"{self.name}: `act` gave a pose that is not finite, or not rigid.")
        if isinstance(answer, ActionChunk):
            return answer
        return ActionChunk.after(view.stamp, poses, np.full(len(poses), np.nan))

    def readout(self, view: View) -> np.ndarray:
        if not hasattr(self._policy, "readout"):
            raise ConfigError(f"{self.name} has no `readout(view)` to give its features.")
        features = _array(self.name, "readout", self._policy.readout(view)).ravel()
        if not (np.isfinite(features).all() and features.any()):
            raise DataError(f"{self.name}: `readout` gave features that are zero, or not finite.")
        return features


def make_view(
    config: CloudConfig | None, rig: Rig, observation: Observation, mask: np.ndarray | None = None
) -> View:
    """Return a cloud, or with no `config` the frame. `mask` replaces the rendered one."""
    frame, base_from_camera = observation.frame, rig.camera.base_from_camera.matrix()
    if config is None:
        return View(frame.stamp, base_from_camera, frame=frame)
    masked = config.embodiment.masked
    canonicalizer = _canonicalizer(config, rig, mask=masked and mask is None)
    scene = canonicalizer.scene(observation, mask if masked else None)
    cloud = canonicalizer.with_cer(scene, observation.gripper)
    return View(frame.stamp, base_from_camera, cloud=cloud)


def load_subject(name: str, rig: Rig, seed: int = 0) -> Subject:
    """Load a shipped model's name, a model file, `module:factory` or `file.py:factory`."""
    match = _FACTORY.fullmatch(name)
    if match and not Path(name).is_file():
        return Subject(name, _made_by(match["module"], match["factory"]), rig)
    # Imported here so that someone else's policy does not wait for torch.
    from ved_policy.diagnostics.models import load_model

    model = load_model(find_model(name), rig, seed)
    return Subject(name, model, rig, model.card)


def _made_by(module: str, factory: str) -> Any:
    folder = Path.cwd()
    if module.endswith(".py"):
        path = Path(module).expanduser().resolve()
        if not path.is_file():
            raise ConfigError(f"There is no file {path}.")
        folder, module = path.parent, path.stem
    # As with `python -m`, the user's own folder comes first.
    sys.path.insert(0, str(folder))
    try:
        loaded = import_module(module)
    except ImportError as error:
        raise ConfigError(f"Importing {module} from {folder} failed: {error}.") from None
    if not callable(make := getattr(loaded, factory, None)):
        raise ConfigError(f"{loaded.__file__} has no function or class named '{factory}'.")
    return make()


def _cloud_config(name: str, sees: object, rig: Rig) -> CloudConfig | None:
    if isinstance(sees, CloudConfig):
        return sees
    if sees == "image":
        return None
    if sees not in list(Embodiment):
        raise ConfigError(
            f"{name}: `sees` is image, {', '.join(Embodiment)} or a CloudConfig; got {sees!r}."
        )
    values = {"frame": "base", "crop": rig.workspace, "voxel_size": _VOXEL_SIZE, "embodiment": sees}
    return CloudConfig.parse(values, name)


def _array(name: str, method: str, values: Any) -> np.ndarray:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"{name}: `{method}` must give an array of numbers. {error}") from None
