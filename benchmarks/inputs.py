"""What the commands' and the API's benchmarks work on. No setting was chosen on these scenes."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks import rise_layout
from ved_core import messages, topics
from ved_core.episodes import EpisodeWriter
from ved_core.frames import Frame, Intrinsics, Observation
from ved_core.rig import load_rig
from ved_core.rope_rig import load_rope_rig
from ved_experiments.board_recording import Showing, record_board
from ved_experiments.rope.starts import draw_start
from ved_sim import camera
from ved_sim.rope import scene
from ved_sim.simulation import Simulation

SEED = 31
HD = Intrinsics(1280, 720, 922.4, 922.5, 637.6, 368.4)


def enlarged(intrinsics: Intrinsics, times: float) -> Intrinsics:
    """Return the same view with `times` as many pixels."""
    fx, fy, cx, cy = (times**0.5 * value for value in intrinsics.pinhole)
    width, height = (round(times**0.5 * side) for side in (intrinsics.width, intrinsics.height))
    return Intrinsics(width, height, fx, fy, cx, cy)


def plate_scene(intrinsics: Intrinsics) -> Observation:
    sim = Simulation("rotate_plate", load_rig())
    sim.reset(SEED, 0)
    sim.camera = camera.Camera(sim.world, np.random.default_rng(SEED), intrinsics=intrinsics)
    return sim.observe()


def rope_scene(index: int, times: float = 1) -> Frame:
    rig, rng = load_rope_rig(), np.random.default_rng(SEED)
    return scene.render_scene(
        rig, draw_start(rig, SEED, index), rng, enlarged(scene.INTRINSICS, times)
    )


def frame_files(folder: Path, times: int) -> None:
    frame = plate_scene(enlarged(camera.INTRINSICS, times)).frame
    images = {"color": frame.color, "depth": frame.depth, "mask": 1 * (frame.depth < 600)}
    for name, image in images.items():
        cv2.imwrite(
            str(folder / f"{name}.png"), image.astype(np.uint16 if image.ndim == 2 else np.uint8)
        )
    (fx, fy, cx, cy), (height, width) = frame.intrinsics.pinhole, frame.depth.shape
    info = {"width": width, "height": height, "k": [fx, 0, cx, 0, fy, cy, 0, 0, 1]}
    (folder / "info.yaml").write_text(str(info))


def rope_images(folder: Path, count: int) -> None:
    for index in range(count):
        cv2.imwrite(str(folder / f"rope_{index}.png"), rope_scene(index).color[..., ::-1])


def rope_bag(folder: Path, times: int) -> None:
    """Write 100 frames, of ten scenes in turn."""
    frames = [rope_scene(index, times) for index in range(10)]
    with EpisodeWriter(folder / "ropes", load_rope_rig()) as bag:
        for step in range(100):
            sent = messages.frame_messages(replace(frames[step % 10], stamp=1 + step / 10))
            bag.write(1 + step / 10, {t: sent[t] for t in (topics.CAMERA_INFO, topics.COLOR)})


def board(folder: Path, poses: int) -> None:
    record_board(folder / "board", load_rig(), SEED, Showing(poses=poses))


def rise_task(folder: Path, steps: int) -> None:
    frame = plate_scene(HD).frame
    images = [(frame.color, frame.depth)] * steps
    rise_layout.write_task(folder / "rise", *rise_layout.AUTHORS, images, steps)
