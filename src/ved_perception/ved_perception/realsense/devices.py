"""Finds the camera, and says what is wrong before the pipeline would block on it."""

from importlib.metadata import version
from typing import Any

from ved_core.errors import ConfigError
from ved_core.extras import import_extra
from ved_perception.realsense.settings import RealSenseSettings

rs = import_extra("realsense")


def live_config(context: Any, settings: RealSenseSettings) -> Any:
    """With no camera a pipeline blocks for 15 s, and with several it takes any, so look first."""
    found = {device.get_info(rs.camera_info.serial_number): device for device in context.devices}
    names = ", ".join(f"{found[n].get_info(rs.camera_info.name)} {n}" for n in sorted(found))
    if not found:
        raise ConfigError(
            "No RealSense camera is found. Check the USB 3 cable and the udev rules. An L515 needs "
            "pyrealsense2 2.54.2 (Python 3.11 or older), or failing that 2.50.0; later releases "
            f"do not see it, and this is {version('pyrealsense2')}."
        )
    if settings.serial is None and len(found) > 1:
        raise ConfigError(f"There are several cameras: {names}. Choose one with camera_serial:=.")
    serial = settings.serial or next(iter(found))
    if serial not in found:
        raise ConfigError(f"No camera has the serial number {serial}. There are: {names}.")
    _check_profile(found[serial], settings)
    config = rs.config()
    config.enable_device(serial)
    size = (settings.width, settings.height)
    config.enable_stream(rs.stream.color, *size, rs.format.rgb8, settings.fps)
    # Depth is aligned to colour anyway, so it keeps the size that the model prefers.
    config.enable_stream(rs.stream.depth, rs.format.z16, settings.fps)
    return config


def _check_profile(device: Any, settings: RealSenseSettings) -> None:
    profiles = [profile for sensor in device.sensors for profile in sensor.profiles]
    depth_rates = {p.fps() for p in profiles if p.stream_type() == rs.stream.depth}
    offered = {
        (p.width(), p.height(), p.fps())
        for p in (p.as_video_stream_profile() for p in profiles if p.format() == rs.format.rgb8)
        if p.stream_type() == rs.stream.color and p.fps() in depth_rates
    }
    if (settings.width, settings.height, settings.fps) not in offered:
        raise ConfigError(
            f"The camera has no {settings.width}x{settings.height}x{settings.fps}, as happens on "
            "USB 2. camera_profile:= may be "
            f"{', '.join('x'.join(map(str, profile)) for profile in sorted(offered))}."
        )
