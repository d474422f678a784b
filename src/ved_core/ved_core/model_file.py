"""The model format: safetensors, with everything needed to use the weights in its metadata."""

import json
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, JsonValue
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ved_core.chunks import Ensemble
from ved_core.cloud_config import CloudConfig
from ved_core.config import Config
from ved_core.errors import ConfigError, DataError
from ved_core.files import whole
from ved_core.rig import Pose, Rig

FORMAT_VERSION = 1
_KEY = "ved"


class ModelCard(Config):
    """
    Attributes:
        rig: The rig that the demonstrations were recorded on. An imported model has none.
        flange_from_tool: The frame whose poses an imported model predicts, if it is known.
        replan_period: Seconds of a chunk that the arm follows before it takes a newer one.
        network: The architecture, which `ved_policy` checks.
        training: How the weights were made.
    """

    version: Literal[1] = 1
    rig: Rig | None
    flange_from_tool: Pose | None = None
    cloud: CloudConfig
    replan_period: float = Field(gt=0)
    ensemble: Ensemble = "newest"
    network: dict[str, JsonValue]
    training: dict[str, JsonValue] = Field(default_factory=dict)

    def executed_with(self, replan_period: float | None, ensemble: Ensemble | None) -> Self:
        """Return the card with whichever of these a user has chosen."""
        return self.replace(
            replan_period=self.replan_period if replan_period is None else replan_period,
            ensemble=ensemble or self.ensemble,
        )

    def check_tool(self, rig: Rig) -> None:
        """Refuse a real arm whose gripper frame is not the one that an imported model predicts."""
        if self.rig is not None or rig.simulated:
            return
        if self.flange_from_tool is None:
            raise ConfigError("This model's tool frame is unknown. Import it again with --tool.")
        ours, theirs = rig.arm.flange_from_gripper, self.flange_from_tool
        error = np.abs(ours.matrix() - theirs.matrix())
        if error[:3, 3].max() > 0.001 or error[:3, :3].max() > 0.01:
            raise ConfigError(
                f"The model's tool frame ({theirs}) is not the rig's flange_from_gripper ({ours})."
            )


def write_model(path: Path, card: ModelCard, tensors: dict[str, np.ndarray]) -> None:
    with whole(path) as draft:
        save_file(tensors, draft, {_KEY: card.model_dump_json()})
        draft.chmod(0o644)


def read_card(path: Path) -> ModelCard:
    with _open(path) as file:
        metadata = file.metadata() or {}
    if _KEY not in metadata:
        raise DataError(f"{path} is a safetensors file, but not a ved model.")
    values = json.loads(metadata[_KEY])
    if values.get("version") != FORMAT_VERSION:
        raise DataError(
            f"{path} has model format {values.get('version')}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade ved."
        )
    return ModelCard.parse(values, path)


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    with _open(path) as file:
        return {name: file.get_tensor(name) for name in file.offset_keys()}


def _open(path: Path) -> safe_open:
    try:
        return safe_open(path, "numpy")
    except (SafetensorError, OSError) as error:
        raise DataError(f"{path} is truncated, or is not a model file: {error}") from None
