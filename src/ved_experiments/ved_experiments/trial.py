"""What an evaluation of a policy in the simulator runs."""

from dataclasses import dataclass
from pathlib import Path

from ved_core.chunks import Ensemble
from ved_core.rig import Rig
from ved_sim.simulation import Start


@dataclass(frozen=True)
class Trial:
    """`mask` says whether the robot is removed from clouds: by default, as in training."""

    task: str
    model: Path
    rig: Rig
    seed: int = 0
    start: Start = Start.SEEN
    fast: bool = False
    replan_period: float | None = None
    ensemble: Ensemble | None = None
    mask: bool | None = None
