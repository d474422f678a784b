"""The launch arguments that go with one kind of camera or mask."""

from pydantic import Field

from ved_core.config import Config

REALSENSE = ("camera_serial", "camera_file", "camera_profile")
EXTERNAL = ("color_topic", "depth_topic", "info_topic")
SAM2 = ("sam2_box", "sam2_points", "sam2_model", "sam2_size")


class CameraArguments(Config):
    camera_serial: str | None = Field(None, description="Which RealSense. Default: the only one.")
    camera_file: str | None = Field(None, description="A RealSense .bag or .db3 to play instead.")
    camera_profile: str | None = Field(None, description="RealSense colour. Default: 640x480x30.")
    color_topic: str | None = Field(None, description="With camera:=external, raw or compressed.")
    depth_topic: str | None = Field(None, description="With camera:=external, aligned to colour.")
    info_topic: str | None = Field(None, description="With camera:=external, colour's CameraInfo.")
    sam2_box: str | None = Field(None, description="The robot at first: LEFT,TOP,RIGHT,BOTTOM.")
    sam2_points: str | None = Field(None, description="Pixels on the robot at first: X,Y,X,Y,...")
    sam2_model: str | None = Field(None, description="A name on the hub, or a folder.")
    sam2_size: int | None = Field(None, description="SAM2's input side, up to 1024.")

    def given(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]
