"""The real SAM2, downloaded by name."""

import gc
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from ved_bringup.graph import make_graph
from ved_core.errors import ConfigError, DataError, ModelUnavailable
from ved_core.rig import SIMULATED_RIG
from ved_perception.canonicalize import Canonicalizer
from ved_perception.image_files import read_color, read_mask
from ved_perception.sam2.robot import Sam2RobotMasker, overlap, too_slow
from ved_perception.sam2.settings import Prompt, Sam2Settings
from ved_perception.sam2.tracker import Sam2Tracker
from ved_policy.training.recipe import make_recipe
from ved_sim.camera import Camera, Imperfection

pytest.importorskip("transformers", reason="the sam2 extra is not installed")


def load(size):
    try:
        return Sam2Tracker(Sam2Settings(size=size))
    except ModelUnavailable as error:
        pytest.skip(f"the hub cannot be reached: {error}")


@pytest.fixture(scope="module")
def tracker():
    return load(None)


@pytest.fixture(scope="module")
def small():
    """Quick, and enough for a plain shape."""
    return load(128)


def test_a_box_gives_a_real_arms_mask(tracker, xarm):
    for files in xarm:
        truth = read_mask(files["mask"])
        x, y, width, height = cv2.boundingRect(truth.view(np.uint8))
        prompt = Prompt(box=(x - 5, y - 5, x + width + 5, y + height + 5))
        assert overlap(tracker.start(read_color(files["color"]), prompt), truth) >= 0.9


def test_the_links_prompt_it_and_again_when_the_arm_returns(tracker, sim, rig):
    """The answer is what changes in the image when the robot is not drawn."""
    sim.reset(0, 0)
    camera = Camera(sim.world, np.random.default_rng(0), Imperfection())
    sim.camera, masker = camera, Sam2RobotMasker(tracker, rig)
    tracker.reset()

    def observe(joints):
        sim.world.arms[""].place(joints)
        seen, whole = sim.observe(), sim.world.mesh
        sim.world.mesh = whole.only(range(len(sim.kinematics.links), whole.parts.max() + 1))
        empty, sim.world.mesh = sim.capture(), whole
        return seen, (seen.frame.color != empty.color).any(axis=2)

    home = np.array(rig.arm.home)
    seen, robot = observe(home)
    assert overlap(masker(seen), robot) > 0.85
    aside = rig.replace(camera={"base_from_camera": {"position": (0, 0, 3)}})
    assert not Sam2RobotMasker(tracker, aside)(seen).any()
    assert not tracker.started
    seen, robot = observe(home + np.array([0, 0.3, 0, -0.3, 0, 0]))
    assert overlap(masker(seen), robot) > 0.85


def scene(step, present=True):
    rows, columns = np.mgrid[:120, :160]
    disc = (np.hypot(columns - 50 - 2 * step, rows - 60) < 30) & present
    return np.where(disc[..., None], (200, 30, 30), 200).astype(np.uint8), disc


def bytes_in_tensors():
    gc.collect()
    return sum(item.nbytes for item in gc.get_objects() if type(item) is torch.Tensor)


def test_a_stream_holds_no_more_as_it_goes_and_finds_what_returns(small):
    small.start(scene(0)[0], Prompt(box=(20, 30, 80, 90)))
    held = {}
    for step in range(1, 26):
        color, disc = scene(step, present=step not in (5, 6))
        mask = small.track(color)
        assert overlap(mask, disc) > 0.9 if disc.any() else not mask.any()
        if step in (20, 25):
            held[step] = bytes_in_tensors()
    assert held[25] == held[20]


def test_a_mask_that_is_not_of_the_robot_is_refused(small, sim, rig, monkeypatch):
    sim.reset(0, 0)
    seen = sim.observe()
    monkeypatch.setattr(small, "track", lambda color: np.ones(color.shape[:2], bool))
    with pytest.raises(DataError, match="not of the robot"):
        Sam2RobotMasker(small, rig)(seen)
    with pytest.raises(DataError, match="needs joints"):
        Sam2RobotMasker(small, rig)(replace(seen, joints=None))
    with pytest.raises(DataError, match="outside the 640x480 image"):
        Sam2RobotMasker(small, rig, Prompt(box=(600, 100, 1000, 600)))(seen)


def test_with_joint_states_its_mask_adds_to_the_rendered_one(sim, rig):
    parameters = make_graph("policy", {"mask": "sam2"}).nodes[0].parameters
    canonicalizer = Canonicalizer(make_recipe("lite", rig).cloud, rig, mask=parameters["mask"])
    sim.reset(0, 0)
    seen = sim.observe()
    rendered, extra = canonicalizer.scene(seen).points, np.zeros((480, 640), bool)
    np.testing.assert_array_equal(canonicalizer.scene(seen, extra).points, rendered)
    extra[:, 320:] = True
    assert len(canonicalizer.scene(seen, extra).points) < 0.8 * len(rendered)


def test_a_model_that_is_not_there_is_named(tmp_path):
    with pytest.raises(ConfigError, match="cannot be loaded from"):
        Sam2Tracker(Sam2Settings(model=str(tmp_path)))


def test_only_a_slow_machine_is_told_to_use_the_rendered_mask(rig):
    assert not too_slow(0.05, rig)
    assert "mask:=urdf" in too_slow(1.5, rig)


def start_node(**arguments):
    rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not set up")
    from ved_perception.nodes.canonicalizer import CanonicalizerNode

    given = {"mask": "sam2", "sam2_size": "128", "rviz": "false", **arguments}
    parameters = make_graph("policy", given).nodes[0].parameters
    quoted = [f"{k}:='{v}'" if isinstance(v, str) else f"{k}:={v}" for k, v in parameters.items()]
    rclpy.init(args=["--ros-args", *(word for setting in quoted for word in ("-p", setting))])
    return CanonicalizerNode()


@pytest.fixture
def slow_machine(small, monkeypatch):
    timed = Sam2Tracker.seconds_per_frame
    monkeypatch.setattr(Sam2Tracker, "seconds_per_frame", lambda self: timed(self) + 1)
    yield
    pytest.importorskip("rclpy").try_shutdown()


def test_a_slow_machine_does_not_drive_an_arm_in_real_time(slow_machine):
    with pytest.raises(ConfigError, match=r"too slow for live use.*mask:=urdf"):
        start_node(clock="realtime")


def test_the_node_takes_each_frames_own_mask_out_of_it(slow_machine, rig):
    """A red block moves over the table, while frames come faster than SAM2 takes them."""
    from ved_core import messages, topics
    from ved_core.frames import Frame, GripperState, Intrinsics
    from ved_core.poses import pointing_down

    external = {"camera": "external", "arm": "none", "rig": str(SIMULATED_RIG)}
    node, clouds = start_node(**external, sam2_box="20, 30, 80, 90"), {}
    node.advertise(*topics.observed(gripper=True, joints=False))
    node.subscribe(topics.CLOUD, lambda m: clouds.update({messages.stamp_of(m): m}))
    gripper = GripperState(pointing_down((0.5, 0, 0.2), 0), 0.08)
    for stamp in range(1, 2000):
        color, _ = scene(25 * (stamp % 2) if clouds else 0)
        camera = Intrinsics(160, 120, 400, 400, 80, 60)
        frame = Frame(stamp, color, np.full((120, 160), 600, np.uint16), camera)
        node.publish(messages.gripper_messages(stamp, gripper) | messages.frame_messages(frame))
        if node.spin_until(
            lambda: len(clouds) >= 6 and {t % 2 for t in list(clouds)[3:]} == {0, 1}, 0.03
        ):
            break
    node.close()
    node.destroy_node()
    assert len(clouds) >= 6
    for points in map(messages.points_of, clouds.values()):
        assert (points[:, 4] > 0.7).sum() > 100
        assert not (points[:, 3] - points[:, 4] > 0.1).any()
