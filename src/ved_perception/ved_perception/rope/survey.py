"""Detects the rope in saved images or masks, with or without a calibrated rig."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ved_core.errors import ConfigError, DataError
from ved_core.frames import Intrinsics, size_of
from ved_core.rope_rig import RopeRig
from ved_perception.image_files import CameraFile, read_color, read_mask
from ved_perception.rope.cans import without_can_tops
from ved_perception.rope.color import Color, color_of, rope_mask
from ved_perception.rope.color_search import find_color
from ved_perception.rope.curves import Centreline
from ved_perception.rope.detector import Method, RopeDetector, tracer
from ved_perception.rope.overlay import overlay, refusal, write_picture

Points = list[list[float]]

COLOR_HINT = "No colour was given: pass --sample, --patch or --color."


@dataclass(frozen=True)
class Finding:
    """What one file shows. `keypoints` and `cans` are on the table, in metres."""

    file: Path
    keypoints_px: Points | None = None
    seen: list[bool] | None = None
    keypoints: Points | None = None
    cans: Points | None = None
    color: Color | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Survey:
    """With no `color`, each image's is searched for. `camera` adds the table's coordinates."""

    count: int
    method: Method = "trace"
    weights: Path | None = None
    color: Color | None = None
    camera: tuple[RopeRig, CameraFile] | None = None

    def examine(self, file: Path, *, is_mask: bool, picture: Path | None = None) -> Finding:
        """A file that cannot be read raises. One that shows no single rope gives the cause."""
        image = read_mask(file) if is_mask else read_color(file)
        if self.camera:
            image = self.camera[1].undistorted(image, file)
        trace, color = tracer(self.method, self.weights), self.color
        try:
            if not is_mask:
                color = color or find_color(image)
            finding = Finding(file, color=color)
            if self.camera:
                finding, line_px, cans_px = self._on_table(
                    finding, image, self.camera[0], self.camera[1].intrinsics
                )
            else:
                mask = without_can_tops(rope_mask(image, color), image) if color else image
                line_px = trace(mask, None)
                keypoints_px, seen = line_px.keypoints(self.count)
                finding = replace(
                    finding, keypoints_px=_listed(keypoints_px, 2), seen=seen.tolist()
                )
                cans_px = np.empty((0, 2))
        except DataError as error:
            if picture:
                tried = image if is_mask else rope_mask(image, color) if color else None
                write_picture(picture, refusal(image, tried))
            hint = "" if is_mask or self.color else f" {COLOR_HINT}"
            return Finding(file, color=color, cause=f"{error}{hint}")
        if picture:
            keypoints_px, seen = np.array(finding.keypoints_px), np.array(finding.seen)
            write_picture(picture, overlay(image, line_px.points, keypoints_px, seen, cans_px))
        if self.camera and (lens := self.camera[1].lens):
            in_file = lens.distorted(np.array(finding.keypoints_px))
            finding = replace(finding, keypoints_px=_listed(in_file, 2))
        return finding

    def _on_table(
        self, finding: Finding, image: np.ndarray, rig: RopeRig, intrinsics: Intrinsics
    ) -> tuple[Finding, Centreline, np.ndarray]:
        if finding.color:
            rig = rig.model_copy(update={"rope": rig.rope.replace(color=finding.color)})
        detector = RopeDetector(rig, self.method, self.weights)
        if finding.color:
            line, cans = detector.locate(image, intrinsics)
            finding = replace(finding, cans=_listed(cans, 5))
        else:
            line, cans = detector.locate_in_mask(image, intrinsics), np.empty((0, 2))
        middle = detector.plane(rig.rope.radius, intrinsics)
        keypoints, seen = line.keypoints(self.count)
        finding = replace(
            finding,
            keypoints_px=_listed(middle.to_image(keypoints), 2),
            seen=seen.tolist(),
            keypoints=_listed(keypoints, 5),
        )
        cans_px = detector.plane(rig.cans.height, intrinsics).to_image(cans)
        return finding, replace(line, points=middle.to_image(line.points)), cans_px


def sample_color(file: Path, box: tuple[int, int, int, int]) -> Color:
    """Return the colour inside a box of an image: left, top, width and height, in pixels."""
    image, (left, top, width, height) = read_color(file), box
    if not (
        0 <= left < left + width <= image.shape[1] and 0 <= top < top + height <= image.shape[0]
    ):
        raise ConfigError(
            f"The sample is X Y WIDTH HEIGHT, inside the {size_of(image)} pixels of {file}; "
            f"got {' '.join(map(str, box))}."
        )
    return color_of(image[top : top + height, left : left + width])


def overlay_paths(files: list[Path], folder: Path) -> list[Path]:
    """Name each file's overlay after it, with its position if another file has the same name."""
    uses = Counter(file.stem for file in files)
    return [
        folder / f"{file.stem}{f'_{index}' if uses[file.stem] > 1 else ''}_overlay.png"
        for index, file in enumerate(files)
    ]


def _listed(points: np.ndarray, decimals: int) -> Points:
    return points.round(decimals).tolist()
