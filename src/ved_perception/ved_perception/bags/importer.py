"""`ved import bag`."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from rosbags.typesys import get_types_from_msg
from tqdm import tqdm

from ved_core import messages, topics
from ved_core.assembly import MAX_STATE_GAP, ObservationAssembler
from ved_core.episode_folders import episode_path, next_episode_number
from ved_core.episodes import UNFINISHED, Episode, EpisodeWriter
from ved_core.errors import ConfigError, DataError
from ved_core.files import whole
from ved_core.frames import Frame
from ved_core.mcap_files import salvage
from ved_core.messages import ARM_JOINTS, TYPES, Message
from ved_core.rope_rig import AnyRig
from ved_core.topics import Topic
from ved_perception.bags.arm_state import ArmReader, Survey
from ved_perception.bags.choices import Choices, camera_topics
from ved_perception.bags.reader import Bag, open_any_bag
from ved_perception.image_messages import check_aligned, plain_image

Step = tuple[float, dict[Topic, Message]]


@dataclass
class Imported:
    """`left_out` counts colour images with no depth or no robot state at their time."""

    episode: Path
    frames: int = 0
    left_out: int = 0
    cut_off: bool = False
    sources: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [f"{self.episode} has {self.frames} frames."]
        lines += [f"  {part}: {source}" for part, source in self.sources.items()]
        if self.left_out:
            lines.append(
                f"{self.left_out} had no depth or robot state at their time, and are left out."
            )
        if self.cut_off:
            lines.append("The bag was never finished, so this is what came before the cut.")
        return "\n".join(lines)


def import_bag(path: Path, folder: Path, rig: AnyRig | None, choices: Choices) -> Imported:
    """Add one episode to `folder`. The bag is never changed."""
    result = Imported(episode_path(folder, next_episode_number(folder)))
    if (path / UNFINISHED).is_file() and choices == Choices():
        return _recover(Episode(path), rig, result)
    with open_any_bag(path) as bag:
        names = camera_topics(bag, choices)
        rig = rig or (Episode(path).any_rig if (path / "metadata.yaml").is_file() else None)
        if rig is None:
            raise ConfigError("An episode embeds the rig that it was recorded on: pass --rig.")
        if len(rig.arms) > 1 and (choices.flange_frame or choices.width_joint):
            raise ConfigError("--flange-frame and --width-joint are for a rig with one arm.")
        survey = Survey(bag)
        readers = {side: ArmReader(survey, side, arm, choices) for side, arm in rig.arms.items()}
        arms = {side: reader for side, reader in readers.items() if reader.origins}
        result.sources = dict(zip(("color", "depth", "info"), names.values(), strict=True))
        for side, reader in readers.items():
            origins = reader.origins or {"pose": "none, as the bag has no UR joints and no tool0"}
            result.sources |= {topics.sided(side, part): text for part, text in origins.items()}
        with whole(result.episode) as draft, EpisodeWriter(draft, rig) as episode:
            result.frames = _write(episode, _steps(_frames(bag, names, arms, choices), arms))
        result.left_out = bag.counts[names[topics.COLOR]] - result.frames
        result.cut_off = bag.cut_off
    return result


def _write(episode: EpisodeWriter, steps: Iterator[Step]) -> int:
    """Return the number of steps. Each is compressed while the next is read."""
    count = 1
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(episode.write, *next(steps))
        for step in steps:
            writing.result()
            writing, count = pool.submit(episode.write, *step), count + 1
        writing.result()
    return count


def _steps(frames: Iterator[Frame], arms: dict[str, ArmReader]) -> Iterator[Step]:
    """Yield each frame that has every arm's state. If none has, say why."""
    any_usable, reason = False, "Colour and depth never have the same stamp."
    for frame in tqdm(frames, "Importing", unit="frame", mininterval=1, delay=1):
        stamp = frame.stamp
        state: dict[Topic, Message] = {}
        try:
            for side, arm in arms.items():
                gripper, joints = arm.at(stamp)
                own = messages.gripper_messages(stamp, gripper)
                if joints is not None:
                    names = [topics.sided(side, name) for name in ARM_JOINTS]
                    own[topics.JOINT_STATES] = messages.joints_message(stamp, names, list(joints))
                state |= {topic.of(side): message for topic, message in own.items()}
        except DataError as error:
            reason = f"{error} Camera and robot must be stamped by one clock."
            continue
        any_usable = True
        yield stamp, state | messages.frame_messages(frame)
    if not any_usable:
        raise DataError(f"No frame can be used. {reason}")


def _frames(
    bag: Bag, names: dict[Topic, str], arms: dict[str, ArmReader], choices: Choices
) -> Iterator[Frame]:
    """Feed the arms, and yield each frame once the state after it has had time to arrive."""
    roles = {name: topic for topic, name in names.items()}
    assembler = ObservationAssembler(gripper=False, joints=False)
    waiting: deque[tuple[float, Frame]] = deque()
    # It may have been sent once, and after the first images.
    _, _, info = next(bag.messages([names[topics.CAMERA_INFO]]))
    assembler.add(topics.CAMERA_INFO, _info_for(names[topics.COLOR], info))
    for time, name, message in bag.messages(
        {*roles, *(t for a in arms.values() for t in a.topics)}
    ):
        if name not in roles:
            for arm in arms.values():
                arm.add(name, message)
        elif (topic := roles[name]) == topics.CAMERA_INFO:
            assembler.add(topic, _info_for(names[topics.COLOR], message))
        else:
            if not messages.stamp_of(message):
                raise DataError(f"{name} has no stamps, so its images cannot be paired.")
            if topic == topics.DEPTH and not choices.aligned:
                check_aligned(message, info.header.frame_id)
            assembler.add(topic, plain_image(message, depth=topic == topics.DEPTH))
        waiting.extend((time, assembler.observe(*pair).frame) for pair in assembler.ready())
        while waiting and time - waiting[0][0] > MAX_STATE_GAP:
            yield waiting.popleft()[1]
    yield from (frame for _, frame in waiting)


def _info_for(color_topic: str, info: Message) -> Message:
    """A rectified image has the projection matrix for its camera, and no distortion left."""
    if not re.search(r"rect(?!_raw)", color_topic) or not info.p[0]:
        return info
    return replace(info, k=info.p.reshape(3, 4)[:, :3].ravel(), d=np.zeros(5), distortion_model="")


def _recover(cut: Episode, rig: AnyRig | None, result: Imported) -> Imported:
    """Copy every message of one of ved's own recordings that was never finished."""
    if not any(next(salvage(file), None) for file in cut.files) or not (rig := rig or cut.any_rig):
        raise DataError(f"{cut.path} was cut off before anything was recorded.")
    with whole(result.episode) as draft, EpisodeWriter(draft, rig) as episode:
        for schema, channel, message in (item for file in cut.files for item in salvage(file)):
            assert schema is not None
            if schema.name not in TYPES.types:
                TYPES.register(get_types_from_msg(schema.data.decode(), schema.name))
            latched = "transient_local" in channel.metadata.get("offered_qos_profiles", "")
            topic = Topic(channel.topic, schema.name, latched)
            episode.write_serialized(message.log_time / 1e9, topic, message.data)
    return replace(result, frames=cut.count(topics.COLOR), cut_off=True)
