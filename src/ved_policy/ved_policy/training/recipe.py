"""Everything that decides how a model is trained, and the presets."""

import math

import numpy as np
from pydantic import Field

from ved_core.cloud_config import Cer, CloudConfig, Embodiment
from ved_core.config import Config
from ved_core.model_file import ModelCard
from ved_core.rig import Rig
from ved_perception.table import TABLE_MARGIN
from ved_policy.network.config import (
    ActionConfig,
    AnchoredConfig,
    DiffusionConfig,
    EncoderConfig,
    NetworkConfig,
    TransformerConfig,
)
from ved_policy.rise.constants import RiseConstants
from ved_robot.description import GRIPPER_OPENING


class Decorrelation(Config):
    """Configuration-decorrelation augmentation, with the VED paper's probability and limits.

    Attributes:
        max_shift: The paper gives none.
        from_other_steps: The share of moves that start at another step's pose, not at their own.
            The paper has none, and a policy then follows a gripper that is far from its place.
        regrasp: Whether the gripper may also be moved from what it slides along the table, and is
            taught to take hold again.
    """

    probability: float = Field(0.5, ge=0, le=1)
    max_shift: float = 0.2
    max_angle: float = np.radians(60)
    max_step: float = 0.02
    max_turn: float = 0.15
    from_other_steps: float = Field(0, ge=0, le=1)
    regrasp: bool = False


class Jitter(Config):
    """Random changes to a sample.

    Attributes:
        shift, angles: Bounds on each axis, for the whole sample.
        calibration: The deviation of a sideways shift of the gripper against the scene.
    """

    shift: tuple[float, float, float]
    angles: tuple[float, float, float] = (0, 0, 0)
    calibration: float = 0.0
    color_probability: float = 0.2


class Schedule(Config):
    """A run lasts `steps`, or if that is None, `epochs` passes over the data."""

    steps: int | None = Field(None, gt=0)
    epochs: int = 1000
    batch_size: int = Field(gt=1)
    learning_rate: float
    warmup_steps: int
    betas: tuple[float, float]
    weight_decay: float
    max_gradient_norm: float | None

    def steps_for(self, samples: int) -> int:
        return self.steps or math.ceil(self.epochs * samples / self.batch_size)


class Recipe(Config):
    cloud: CloudConfig
    network: NetworkConfig
    replan_period: float
    decorrelation: Decorrelation | None
    jitter: Jitter
    schedule: Schedule
    seed: int = Field(0, ge=0)

    def card(self, rig: Rig, **results: float) -> ModelCard:
        training = self.model_dump(mode="json", exclude={"cloud", "network", "replan_period"})
        return ModelCard(
            rig=rig,
            cloud=self.cloud,
            replan_period=self.replan_period,
            network=self.network.model_dump(mode="json"),
            training=training | results,
        )


def lite(rig: Rig) -> Recipe:
    """A small policy in the base frame, which trains on a CPU."""
    return Recipe(
        cloud=CloudConfig(
            frame="base", crop=rig.workspace, voxel_size=0.01, table_margin=TABLE_MARGIN
        ),
        network=NetworkConfig(
            actions=ActionConfig(box=rig.workspace, max_width=GRIPPER_OPENING, rotation="axes"),
            encoder=EncoderConfig(stem=16, blocks=(32, 64)),
            transformer=TransformerConfig(width=64, heads=4, layers=1, feedforward=128, dropout=0),
            head=AnchoredConfig(anchors=8, width=256, layers=2),
        ),
        replan_period=0.8,
        decorrelation=Decorrelation(from_other_steps=0.4, regrasp=True),
        # No turning: with the robot masked, a task's directions are known only from the frame.
        jitter=Jitter(shift=(0.06, 0.06, 0.0), calibration=0.004),
        schedule=Schedule(
            steps=4000,
            batch_size=32,
            learning_rate=3e-3,
            warmup_steps=100,
            betas=(0.9, 0.99),
            weight_decay=0.05,
            max_gradient_norm=1.0,
        ),
    )


def lite_diffusion(rig: Rig) -> Recipe:
    """`lite` with a reduced version of RISE's U-Net and DDIM, and no anchors. It learns slower."""
    recipe = lite(rig)
    transformer = TransformerConfig(width=96, heads=4, layers=2, feedforward=192, dropout=0)
    # Predicting the noise, as RISE does, still does worse after twice the training.
    head = DiffusionConfig(channels=(48, 96), embedding=32, steps=20, predicts="clean")
    return recipe.replace(
        network=recipe.network.replace(
            encoder=EncoderConfig(stem=16, blocks=(32, 64)), transformer=transformer, head=head
        ),
        decorrelation=Decorrelation(),
        schedule=recipe.schedule.replace(steps=20_000, learning_rate=1.5e-3, warmup_steps=300),
    )


def rise(rig: Rig) -> Recipe:
    """RISE at full size, with its paper's augmentation and schedule. It needs a GPU."""
    constants = RiseConstants()
    return Recipe(
        cloud=CloudConfig(
            frame="camera", crop=constants.crop, voxel_size=constants.voxel_size, dilation="square"
        ),
        network=constants.network(),
        replan_period=constants.replan_period,
        decorrelation=Decorrelation(),
        jitter=Jitter(shift=(0.2, 0.2, 0.2), angles=(np.pi / 6, np.pi / 6, np.pi / 6)),
        schedule=Schedule(
            epochs=1000,
            batch_size=240,
            learning_rate=3e-4,
            warmup_steps=2000,
            betas=(0.95, 0.999),
            weight_decay=1e-6,
            max_gradient_norm=None,
        ),
    )


PRESETS = {"lite": lite, "lite-diffusion": lite_diffusion, "rise": rise}


def make_recipe(
    preset: str,
    rig: Rig,
    embodiment: str = Embodiment.MASK_AND_CER,
    *,
    cer: Cer | None = None,
    decorrelate: bool = True,
    steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
) -> Recipe:
    recipe = PRESETS[preset](rig)
    # The gripper can be moved in a cloud only where the CER stands in for the whole robot.
    decorrelate = decorrelate and embodiment == Embodiment.MASK_AND_CER
    return recipe.replace(
        cloud=recipe.cloud.replace(embodiment=embodiment, cer=cer or Cer()),
        decorrelation=recipe.decorrelation if decorrelate else None,
        schedule=recipe.schedule.replace(
            steps=steps or recipe.schedule.steps,
            batch_size=batch_size or recipe.schedule.batch_size,
        ),
        seed=seed,
    )
