"""Records a task's scripted demonstrator as episodes."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Literal

from ved_core import messages, topics
from ved_core.episode_folders import episode_path, next_episode_number
from ved_core.episodes import EpisodeWriter
from ved_core.errors import ConfigError
from ved_core.files import alone_in, whole
from ved_core.parallel import may_repeat, run_all
from ved_core.rig import Rig
from ved_sim.demonstrator import demonstrate
from ved_sim.hand.demonstration import HandDemonstration
from ved_sim.simulation import Simulation
from ved_sim.tasks import check_task

Demonstrator = Literal["robot", "hand"]
_Recorder = Callable[[Simulation, int, int, Path], None]

_simulation = cache(Simulation)


def collect(
    task: str,
    rig: Rig,
    episodes: int,
    out: Path,
    seed: int = 0,
    jobs: int | None = None,
    demonstrator: Demonstrator = "robot",
    raw: bool = False,
) -> list[Path]:
    """Add demonstrations to `out`. Each one's number chooses its scene, so none repeats.

    Args:
        raw: Record a hand with the camera alone, for `ved label`.
    """
    check_task(task)
    if raw and demonstrator != "hand":
        raise ConfigError("--raw records a hand for `ved label`. Add --demonstrator hand.")
    record = {"robot": _record_robot, "hand": _film_hand if raw else _record_hand}[demonstrator]
    add = partial(_add, record, task, rig, seed, out, repeats=may_repeat())
    with alone_in(out, "ved collect"):
        first = next_episode_number(out)
        return run_all(add, range(first, first + episodes), "Collecting", jobs)


def _add(
    record: _Recorder, task: str, rig: Rig, seed: int, out: Path, number: int, *, repeats: bool
) -> Path:
    path = episode_path(out, number)
    # Where jobs are never repeated, an episode that is already there is a recorder's.
    if not (repeats and path.exists()):
        record(_simulation(task, rig), seed, number, path)
    return path


def _record_robot(sim: Simulation, seed: int, number: int, path: Path) -> None:
    with whole(path) as draft, EpisodeWriter(draft, sim.rig) as episode:
        for time, width in demonstrate(sim, seed, number):
            episode.write(time, {topics.WIDTH_COMMAND: messages.width_message(time, width)})
            episode.write_observation(sim.observe())


def _record_hand(sim: Simulation, seed: int, number: int, path: Path) -> None:
    HandDemonstration(sim, seed, number).write(path)


def _film_hand(sim: Simulation, seed: int, number: int, path: Path) -> None:
    hand = HandDemonstration(sim, seed, number)
    hand.face_camera()
    hand.record(path)
