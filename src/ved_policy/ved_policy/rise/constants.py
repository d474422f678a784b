"""What RISE keeps in its source, and so in none of its files."""

from ved_core.chunks import Ensemble
from ved_core.cloud_config import CloudConfig, Embodiment
from ved_core.config import Box, Config
from ved_core.model_file import ModelCard
from ved_core.rig import Pose
from ved_policy.network.config import (
    ActionConfig,
    DiffusionConfig,
    EncoderConfig,
    NetworkConfig,
    TransformerConfig,
)

BOX = Box(low=(-0.5, -0.5, 0), high=(0.5, 0.5, 1))


class RiseConstants(Config):
    """
    Attributes:
        action_box: The positions that are mapped to -1..1.
        flange_from_tool: The frame whose poses the model predicts, if it is known.
    """

    voxel_size: float = 0.005
    crop: Box = BOX
    action_box: Box = BOX
    max_width: float = 0.11
    horizon: int = 20
    steps: int = 20
    replan_period: float = 2.0
    ensemble: Ensemble = "newest"
    flange_from_tool: Pose | None = None

    def network(self) -> NetworkConfig:
        actions = {"horizon": self.horizon, "box": self.action_box, "max_width": self.max_width}
        head = {"channels": (256, 512), "embedding": 256, "steps": self.steps}
        return NetworkConfig(
            actions=ActionConfig.parse(actions | {"rotation": "rows"}, "Option"),
            encoder=EncoderConfig(stem=64, blocks=(64, 128, 256, 512)),
            transformer=TransformerConfig(
                width=512, heads=8, layers=4, feedforward=2048, dropout=0.1
            ),
            head=DiffusionConfig.parse(head, "Option"),
        )

    def card(self) -> ModelCard:
        """Return the settings of an imported model: raw clouds, on RISE's own grids."""
        cloud = {"frame": "camera", "crop": self.crop, "voxel_size": self.voxel_size}
        values = {
            "rig": None,
            "flange_from_tool": self.flange_from_tool,
            "cloud": CloudConfig.parse(
                cloud | {"grid": "rise", "embodiment": Embodiment.RAW}, "Option"
            ),
            "replan_period": self.replan_period,
            "ensemble": self.ensemble,
            "network": self.network().model_dump(mode="json"),
        }
        return ModelCard.parse(values, "Option")
