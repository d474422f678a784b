"""What a recorded run says about its own launch, so that it can be diagnosed and replayed."""

from pydantic import ConfigDict, Field

from ved_core.config import Config


class LaunchNote(Config):
    """
    Attributes:
        arguments: Each launch argument that had a value, with any file as an absolute path.
        model_sha256: Of the policy's or the planner's file.
        replan_period: Seconds between the chunks that the arm took.
    """

    # A later release may say more.
    model_config = ConfigDict(extra="ignore")

    arguments: dict[str, str] = Field(default_factory=dict)
    model_sha256: str | None = None
    replan_period: float | None = Field(None, gt=0)

    @property
    def seed(self) -> int:
        text = self.arguments.get("seed", "")
        return int(text) if text.isdecimal() else 0

    @property
    def simulated_time(self) -> bool:
        return self.arguments.get("camera") in ("sim", "bag")

    @property
    def lockstep(self) -> bool:
        return self.simulated_time and self.arguments.get("clock") == "lockstep"
