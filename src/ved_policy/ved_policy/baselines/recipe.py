"""How the image baselines are trained."""

from pydantic import Field

from ved_core.cloud_config import CloudConfig, Embodiment
from ved_core.config import Config
from ved_core.model_file import ModelCard
from ved_core.rig import Rig
from ved_policy.baselines.config import (
    BaselineConfig,
    ChunkingConfig,
    ImageEncoderConfig,
    RecurrentConfig,
)
from ved_policy.network.config import ActionConfig, DiffusionConfig
from ved_policy.training.recipe import Schedule
from ved_robot.description import GRIPPER_OPENING


class ImageJitter(Config):
    """`shift` bounds a move of the whole sample along the table, on each axis."""

    shift: float = 0.04
    shift_probability: float = 0.8
    color_probability: float = 0.2


class BaselineRecipe(Config):
    network: BaselineConfig
    replan_period: float = 0.8
    jitter: ImageJitter = ImageJitter()
    schedule: Schedule
    seed: int = Field(0, ge=0)

    def card(self, rig: Rig, **results: float) -> ModelCard:
        # Every card has a cloud. This one says that the robot is in view, and nothing reads more.
        cloud = CloudConfig(
            frame="base", crop=rig.workspace, voxel_size=0.01, embodiment=Embodiment.RAW
        )
        training = self.model_dump(mode="json", include={"jitter", "schedule", "seed"})
        network = self.network.model_dump(mode="json")
        return ModelCard(
            rig=rig,
            cloud=cloud,
            replan_period=self.replan_period,
            network=network,
            training=training | results,
        )


# Each one's head, steps and batch size. BC-RNN's batches are of sequences.
BASELINES: dict[str, tuple[RecurrentConfig | DiffusionConfig | ChunkingConfig, int, int]] = {
    "bc-rnn": (RecurrentConfig(width=256, modes=5, history=3, spacing=8), 11_000, 10),
    "diffusion-policy": (
        DiffusionConfig(channels=(32, 64), embedding=32, steps=10, predicts="clean"),
        9000,
        24,
    ),
    "act": (ChunkingConfig(width=64, heads=4, decoder_layers=2, latent=8, kl_weight=1), 9000, 24),
}


def baseline_recipe(
    preset: str, rig: Rig, *, steps: int | None = None, batch_size: int | None = None, seed: int = 0
) -> BaselineRecipe:
    head, usual_steps, usual_size = BASELINES[preset]
    return BaselineRecipe(
        network=BaselineConfig(
            actions=ActionConfig(box=rig.workspace, max_width=GRIPPER_OPENING, rotation="axes"),
            image=ImageEncoderConfig(
                size_px=(128, 96), channels=(16, 48), keypoints=32, readout=128
            ),
            head=head,
        ),
        schedule=Schedule(
            steps=steps or usual_steps,
            batch_size=batch_size or usual_size,
            learning_rate=2e-3,
            warmup_steps=200,
            betas=(0.9, 0.99),
            weight_decay=0.05,
            max_gradient_norm=1.0,
        ),
        seed=seed,
    )
