"""The real pyrealsense2 pipeline, fed by its software device. USB and firmware are not covered."""

import gc
import time
from dataclasses import dataclass
from itertools import count

import numpy as np
import pytest

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)

from ved_core import messages, topics  # noqa: E402
from ved_core.errors import ConfigError, DataError  # noqa: E402
from ved_perception.realsense import camera as driver  # noqa: E402
from ved_perception.realsense.camera import CameraLost, RealSense  # noqa: E402
from ved_perception.realsense.conversion import HostClock  # noqa: E402
from ved_perception.realsense.settings import RealSenseSettings  # noqa: E402

WIDTH, HEIGHT = 160, 120
LIVE = RealSenseSettings(width=WIDTH, height=HEIGHT)
# The colour lens is 5 cm from the depth lens, and longer.
BASELINE, DEPTH_FOCAL = 0.05, 100
_uids = count(1)


@dataclass
class Device:
    """Sees a wall at 2 m, and at 1 m a patch on the depth lens's axis. Red holds the number."""

    serial: str = "0123"
    scale: float = 0.001
    focal: float = 120
    distortion: tuple = (rs.distortion.brown_conrady, [0] * 5)
    metadata: bool = True

    def __post_init__(self):
        self.device, self.kept, self.number = rs.software_device(), [], 0
        self.device.register_info(rs.camera_info.name, "Software D400")
        self.device.register_info(rs.camera_info.serial_number, self.serial)
        self.depth, self.color = map(self.device.add_sensor, ("Depth", "Color"))
        self.depth.add_read_only_option(rs.option.depth_units, self.scale)
        plain = (rs.distortion.none, [0] * 5)
        self.profiles = (
            self.stream(self.depth, rs.stream.depth, rs.format.z16, 2, DEPTH_FOCAL, plain),
            self.stream(
                self.color, rs.stream.color, rs.format.rgb8, 3, self.focal, self.distortion
            ),
        )
        shift = rs.extrinsics()
        shift.rotation, shift.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [BASELINE, 0, 0]
        self.profiles[0].register_extrinsics_to(self.profiles[1], shift)
        self.device.create_matcher(rs.matchers.default)

    def stream(self, sensor, kind, layout, size, focal, distortion):
        lens, stream = rs.intrinsics(), rs.video_stream()
        lens.width, lens.height, lens.ppx, lens.ppy = WIDTH, HEIGHT, WIDTH / 2, HEIGHT / 2
        lens.fx, lens.fy, (lens.model, lens.coeffs) = focal, focal, distortion
        stream.type, stream.fmt, stream.bpp, stream.fps = kind, layout, size, 30
        stream.width, stream.height, stream.intrinsics = WIDTH, HEIGHT, lens
        stream.index, stream.uid = 0, next(_uids)
        return sensor.add_video_stream(stream, True).as_video_stream_profile()

    def push(self, lag_ms=0, patch=(80, 60), green=(80, 60)):
        self.number += 1
        depth = np.full((HEIGHT, WIDTH), round(2 / self.scale), np.uint16)
        depth[patch[1] - 4 : patch[1] + 5, patch[0] - 4 : patch[0] + 5] = round(1 / self.scale)
        depth[depth == round(2 / self.scale)] -= self.number % 200 * round(0.001 / self.scale)
        color = np.full((HEIGHT, WIDTH, 3), (self.number % 200, 0, 255), np.uint8)
        color[green[1] - 3 : green[1] + 4, green[0] - 3 : green[0] + 4, 1] = 255
        self.kept += [depth, color]
        time.sleep(0.005)
        for sensor, profile, pixels, lag in zip(
            (self.depth, self.color), self.profiles, (depth, color), (0, lag_ms), strict=True
        ):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = pixels, pixels.strides[1], pixels.strides[0]
            frame.timestamp = 5000 + self.number * 1000 / 30 + lag
            frame.domain, frame.frame_number = rs.timestamp_domain.hardware_clock, self.number
            frame.profile, frame.depth_units = profile, self.scale
            if self.metadata:
                sensor.set_metadata(rs.frame_metadata_value.actual_fps, 30000)
            if sensor.get_active_streams():
                sensor.on_video_frame(frame)

    def record(self, path, frames, **options):
        recorder = rs.recorder(str(path), self.device)
        for sensor, profile in zip(recorder.sensors, self.profiles, strict=True):
            sensor.open(profile)
            sensor.start(lambda _: None)
        for _ in range(frames):
            self.push(**options)
        for sensor in recorder.sensors:
            sensor.stop()
            sensor.close()
        del recorder, sensor
        gc.collect()
        return RealSenseSettings(file=path)


@pytest.fixture
def plugged(monkeypatch):
    """The devices that the SDK finds, and no real ones."""
    devices, real, announced = [], rs.context, []

    def context():
        made = real({"dds": False, "device-mask": int(rs.product_line.sw_only) | 0xFF})
        # A context forgets a software device unless something holds its announcement.
        made.set_devices_changed_callback(lambda event: announced.append(event.get_new_devices()))
        for device in devices:
            device.device.add_to(made)
        return made

    monkeypatch.setattr(rs, "context", context)
    monkeypatch.setattr(driver, "SETTLING", 0)
    monkeypatch.setattr(driver, "STALL_TIMEOUT", 60)
    monkeypatch.setattr(driver, "START_TIMEOUT", 60)
    return devices


def next_frame(camera, device, **options):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        device.push(**options)
        if frame := camera.read():
            return frame
    raise AssertionError("no frame came")


def play(settings):
    camera, frames = RealSense(settings), []
    while not camera.ended:
        frames += filter(None, [camera.read()])
    camera.close()
    return camera, frames


def patch_of(frame):
    return np.argwhere(frame.depth == 1000).mean(axis=0)[::-1]


@pytest.mark.parametrize("scale", [0.001, 0.00025, 0.0001])
def test_depth_comes_in_millimetres_and_where_the_colour_lens_sees_it(scale, plugged):
    plugged.append(Device(scale=scale))
    frame = next_frame(RealSense(LIVE, now=lambda: 1.8e9), plugged[0])
    assert frame.intrinsics.pinhole == (120, 120, 80, 60)
    np.testing.assert_allclose(patch_of(frame), (80 + 120 * BASELINE, 60), atol=0.6)
    assert (frame.stamp, frame.color[0, 0, 2]) == (1.8e9, 255)


@pytest.mark.parametrize("model", ["inverse_brown_conrady", "brown_conrady"])
def test_the_sdks_distortion_is_undone(model, plugged):
    """The patch is on the ray (0.4, 0.25, 1), and green where the SDK projects that."""
    plugged.append(Device(distortion=(getattr(rs.distortion, model), [0.3, 0, 0.04, 0.04, 0])))
    shown = rs.rs2_project_point_to_pixel(plugged[0].profiles[1].intrinsics, [0.4, 0.25, 1])
    camera = RealSense(LIVE)
    frame = next_frame(camera, plugged[0], patch=(115, 85), green=np.rint(shown).astype(int))
    green = np.argwhere(frame.color[..., 1] > 127).mean(axis=0)[::-1]
    assert shown[0] > 132
    np.testing.assert_allclose([patch_of(frame), green], [(128, 90)] * 2, atol=0.7)
    assert f"distortion {model} [0.3," in camera.description
    assert "hardware_clock" in camera.description


def test_the_first_frames_are_dropped_while_exposure_settles(plugged, monkeypatch):
    monkeypatch.setattr(driver, "SETTLING", 0.3)
    plugged.append(Device())
    camera, began = RealSense(LIVE), time.monotonic()
    next_frame(camera, plugged[0])
    assert time.monotonic() - began >= 0.3


def test_a_camera_is_chosen_by_serial_number_and_never_by_chance(plugged):
    with pytest.raises(ConfigError, match=r"No RealSense.*L515 needs pyrealsense2 2\.54\.2"):
        RealSense(LIVE)
    plugged += [Device("0123"), Device("0456", focal=140)]
    with pytest.raises(ConfigError, match=r"several cameras: .*0123.*0456"):
        RealSense(LIVE)
    with pytest.raises(ConfigError, match=r"serial number 9\. There are"):
        RealSense(LIVE.replace(serial="9"))
    with pytest.raises(ConfigError, match=r"no 160x120x60.* may be 160x120x30"):
        RealSense(LIVE.replace(serial="0456", fps=60))
    assert next_frame(RealSense(LIVE.replace(serial="0456")), plugged[1]).intrinsics.fx == 140


def test_a_stalled_camera_is_lost_and_not_ended(plugged, monkeypatch):
    monkeypatch.setattr(driver, "STALL_TIMEOUT", 0.2)
    plugged.append(Device())
    camera = RealSense(LIVE)
    next_frame(camera, plugged[0])
    with pytest.raises(CameraLost, match="no frames"):
        [camera.read() for _ in range(100)]
    assert not camera.ended
    # The SDK leaves a pipeline stopped when its own restart after an unplug fails.
    camera.close()
    with pytest.raises(CameraLost, match="disconnected"):
        camera.read()
    camera.close()


@pytest.mark.parametrize("metadata", [True, False], ids=["with its rate", "which the SDK mispairs"])
def test_a_file_gives_each_depth_with_its_own_colour_and_ends(metadata, tmp_path):
    _, frames = play(Device(metadata=metadata).record(tmp_path / "own.db3", 20))
    numbers = [frame.color[60, 40, 0] for frame in frames]
    assert [2000 - frame.depth[60, 40] for frame in frames] == numbers
    assert numbers == list(range(1, 21))


def test_a_file_can_be_closed_halfway(tmp_path):
    camera = RealSense(Device().record(tmp_path / "own.db3", 20))
    assert next(filter(None, iter(camera.read, "never"))).color[60, 40, 0] == 1
    time.sleep(0.2)
    camera.close()


def test_live_colour_that_lags_by_a_frame_is_paired_by_time(plugged):
    plugged.append(Device(metadata=False))
    camera = RealSense(LIVE)
    for _ in range(5):
        frame = next_frame(camera, plugged[0], lag_ms=-1000 / 30)
        assert frame.color[60, 40, 0] == 2000 - frame.depth[60, 40] + 1


def test_the_extrinsic_rotation_is_read_by_columns(plugged):
    plugged.append(Device())
    turn = rs.extrinsics()
    turn.rotation, turn.translation = [0.96, 0, -0.28, 0, 1, 0, 0.28, 0, 0.96], [0, 0, 0.04]
    plugged[0].profiles[0].register_extrinsics_to(plugged[0].profiles[1], turn)
    x, _, z = rs.rs2_transform_point_to_point(turn, [0, 0, 1])
    depth = next_frame(RealSense(LIVE), plugged[0]).depth
    assert depth[60, round(80 + 120 * x / z)] == pytest.approx(1000 * z, abs=5)


def test_a_real_d435s_file_is_played(reference_data):
    camera, (frame,) = play(RealSenseSettings(file=reference_data / "bags/d435.bag"))
    assert frame.intrinsics.fx == pytest.approx(613.204, abs=1e-3)
    # The SDK's own alignment, on the same two images.
    device, images = rs.context().load_device(str(reference_data / "bags/d435.bag")), {}
    device.set_real_time(False)
    for sensor in device.sensors:
        sensor.open(sensor.profiles)
        sensor.start(queue=(queue := rs.frame_queue(20, keep_frames=True)))
        images[sensor.profiles[0].stream_type()] = queue.wait_for_frame(60_000)
        while device.current_status() != rs.playback_status.stopped:
            time.sleep(0.01)
    both = list(images.values())
    joined = rs.processing_block(lambda _, out: out.frame_ready(out.allocate_composite_frame(both)))
    joined.start(queue := rs.frame_queue())
    joined.invoke(both[0])
    aligned = rs.align(rs.stream.color).process(queue.wait_for_frame().as_frameset())
    theirs = np.array(aligned.get_depth_frame().get_data(), float)
    assert ((theirs > 0) == (frame.depth > 0)).mean() > 0.97
    assert np.median(np.abs(frame.depth / np.maximum(theirs, 1) - 1)) < 0.01
    assert "102 ms apart" in camera.warning


def test_a_file_of_another_kind_is_refused(tmp_path):
    (tmp_path / "notes.bag").write_text("no recording")
    with pytest.raises(DataError, match="no RealSense recording"):
        RealSense(RealSenseSettings(file=tmp_path / "notes.bag"))


def test_stamps_of_every_domain_land_on_the_hosts_clock():
    clock = HostClock()
    assert clock.stamp(999.96, "global_time", 1000) == 999.96
    arrivals = [(5.0, 1000.05), (5.1, 1000.12), (5.2, 1000.29), (0.0, 1000.32), (0.1, 1000.45)]
    stamps = [clock.stamp(taken, "hardware_clock", arrived) for taken, arrived in arrivals]
    assert stamps == pytest.approx([1000.05, 1000.12, 1000.22, 1000.32, 1000.42])
    assert HostClock().stamp(5000, "system_time", 1000) == 1000


def test_the_node_reports_an_unplug_and_returns_with_the_new_calibration(plugged, monkeypatch):
    rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not set up")
    from ved_perception.nodes import realsense
    from ved_ros.node import Stopped

    monkeypatch.setattr(realsense, "RETRY_PERIOD", 0.1)
    monkeypatch.setattr(driver, "STALL_TIMEOUT", 0.5)
    plugged.append(Device())
    rclpy.init(args=["--ros-args", "-p", f"settings:='{LIVE.model_dump_json()}'"])
    node, focals, errors, depths = realsense.RealSenseNode(), [], [], []
    node.subscribe(topics.CAMERA_INFO, lambda info: focals.append(info.k[0]))
    node.subscribe(topics.DEPTH, depths.append)
    node.subscribe(
        topics.DIAGNOSTICS, lambda m: errors.extend(s.message for s in m.status if s.level == 2)
    )
    deadline, stranger, returned = (
        time.monotonic() + 120,
        Device("0456", focal=90),
        Device(focal=140),
    )

    def act():
        if any("serial number 0123" in error for error in errors):
            plugged[:] = [stranger, returned]
        elif focals:
            plugged[:] = [stranger]
        for device in plugged:
            device.push()
        node.stopping = 140 in focals or time.monotonic() > deadline

    node.every(0.03, act)
    with pytest.raises(Stopped):
        node.run()
    node.close()
    node.destroy_node()
    rclpy.shutdown()
    assert list(dict.fromkeys(focals)) == [120, 140]
    assert depths[0].encoding == "16UC1"
    assert abs(messages.stamp_of(depths[0]) - time.time()) < 300
