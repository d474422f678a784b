"""`ved check RIG`: does the rig file describe what a recorded frame shows?"""

from dataclasses import dataclass, field

import numpy as np

from ved_core import messages, topics
from ved_core.cloud_config import CloudConfig
from ved_core.episodes import Episode
from ved_core.errors import ConfigError, DataError
from ved_core.frames import Frame, GripperState, Observation
from ved_core.playback import read_frames, read_motions
from ved_core.poses import invert, transform
from ved_core.rig import Rig
from ved_core.rope_rig import AnyRig
from ved_perception.canonicalize import Canonicalizer, model_from_base
from ved_perception.outline import Outline, Outliner
from ved_perception.table import levelled, sample_points

# A reading within this of the model is of the robot. One further back shows that it is not there.
ON_ROBOT = 0.015
MIN_ON_ROBOT, MAX_BEHIND, MIN_PIXELS = 0.5, 0.1, 200
MAX_TABLE_OFFSET, MAX_TABLE_TILT = 0.01, np.radians(1)


@dataclass
class RigCheck:
    """
    Attributes:
        cloud: (N, 6) as the policy would get it, moved into the base frame.
        findings: What was measured, in words, and whether each is as it should be.
    """

    frame: Frame
    outlines: dict[str, Outline] = field(default_factory=dict)
    cloud: np.ndarray | None = None
    figures: dict[str, float] = field(default_factory=dict)
    findings: list[tuple[bool, str]] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [text for good, text in self.findings if not good]


def check_rig(
    rig: AnyRig, episode: Episode, seconds: float | None, config: CloudConfig | None
) -> RigCheck:
    """Check the frame `seconds` into the recording, or else its middle one."""
    episode.require(*topics.observed(gripper=False, joints=False))
    motions = read_motions(episode, list(rig.arms))
    stamps = [messages.stamp_of(info) for _, info in episode.messages([topics.COLOR])]
    if seconds is not None and seconds > (length := stamps[-1] - stamps[0]):
        raise ConfigError(f"{episode.path} lasts {length:.1f} s; --at is {seconds}.")
    start = stamps[len(stamps) // 2] if seconds is None else stamps[0] + seconds
    frames = read_frames(
        episode, lambda t: t >= start and all(m.covers(t) for m in motions.values())
    )
    if (frame := next(frames, None)) is None:
        raise DataError(f"From there on, {episode.path} has no frame with depth and joint states.")
    check, base_from_camera = RigCheck(frame), rig.camera.base_from_camera.matrix()
    _check_table(check, rig)
    for side, arm in rig.arms.items():
        outliner, (joints, width) = Outliner(arm), motions[side].at(frame.stamp)
        check.outlines[side] = outliner(frame.intrinsics, base_from_camera, joints, width)
        _check_arm(check, side)
        if config is not None and isinstance(rig, Rig):
            gripper = GripperState(outliner.kinematics.gripper_pose(joints), width)
            _check_cloud(check, Canonicalizer(config, rig), Observation(frame, gripper, joints))
    return check


def _check_table(check: RigCheck, rig: AnyRig) -> None:
    given = rig.camera.base_from_camera.matrix()
    level, found = levelled(given, sample_points(check.frame), rig.table_height, rig.workspace)
    if not found:
        text = "No table is seen within 3 cm and 3 degrees of table_height, under the workspace."
        check.findings.append((False, text))
        return
    correction = level @ invert(given)
    x, y = np.add(rig.workspace.low, rig.workspace.high)[:2] / 2
    offset = rig.table_height - float(correction[2] @ (x, y, rig.table_height, 1))
    tilt = float(np.arccos(min(1, correction[2, 2])))
    check.figures |= {"table_offset_mm": 1000 * offset, "table_tilt_degrees": np.degrees(tilt)}
    good = bool(abs(offset) <= MAX_TABLE_OFFSET and tilt <= MAX_TABLE_TILT)
    height = rig.table_height + offset
    text = f"The table is at z = {height:z.3f} m, tilted {np.degrees(tilt):.2f} degrees."
    check.findings.append((good, f"{text} The rig has it at {rig.table_height:g} m."))


def agreement(outline: Outline, frame: Frame) -> tuple[float, float] | None:
    """Return the shares of the outline's depth that lie on the robot and behind it, if any."""
    gaps = outline.gaps(frame)[outline.interior()]
    if len(gaps := gaps[np.isfinite(gaps)]) < MIN_PIXELS:
        return None
    return float((np.abs(gaps) <= ON_ROBOT).mean()), float((gaps > ON_ROBOT).mean())


def _check_arm(check: RigCheck, side: str) -> None:
    name = f"{side} arm".strip()
    if (shares := agreement(check.outlines[side], check.frame)) is None:
        text = f"By the rig, the {name} is out of view or has no depth. Try another time with --at."
        check.findings.append((False, text))
        return
    on, behind = shares
    check.figures |= {topics.sided(side, "on_robot"): on, topics.sided(side, "behind"): behind}
    text = (
        f"Inside the {name}'s outline, {on:.0%} of the depth is on its model, "
        f"{behind:.0%} is behind it and {max(0, 1 - on - behind):.0%} in front."
    )
    check.findings.append((on >= MIN_ON_ROBOT and behind <= MAX_BEHIND, text))


def _check_cloud(check: RigCheck, canonicalizer: Canonicalizer, observation: Observation) -> None:
    try:
        scene = canonicalizer.scene(observation)
    except DataError as error:
        check.findings.append((False, str(error)))
        return
    base_from_model = invert(model_from_base(canonicalizer.config, scene.base_from_camera))
    check.cloud = transform(base_from_model, canonicalizer.with_cer(scene, observation.gripper))
    check.figures["points"] = len(check.cloud)
    check.findings.append((True, f"The policy's cloud has {len(check.cloud)} points."))
