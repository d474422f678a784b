from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option
from typer.core import TyperCommand

from ved_bringup.commands import Json, Overwrite, show
from ved_core.errors import ConfigError
from ved_core.files import refuse_to_overwrite

if TYPE_CHECKING:
    from ved_perception.rope.survey import Finding

DEFAULT_KEYPOINTS = 16


class ManyFiles(TyperCommand):
    """Reads `--mask a b` as `--mask a --mask b`, since a shell's wildcard gives the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        option = None
        for word in args:
            if word.startswith("-"):
                name = word.partition("=")[0]
                option = name if name in ("--image", "--mask") else None
            elif option and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


def command(
    image: Annotated[list[Path] | None, Option(metavar="F ...", help="Colour images.")] = None,
    mask: Annotated[
        list[Path] | None, Option(metavar="F ...", help="Images that are white, or 1, on the rope.")
    ] = None,
    keypoints: Annotated[
        int | None, Option(min=2, max=10_000, help="How many. Default: the rig's, or 16.")
    ] = None,
    method: Annotated[
        Literal["trace", "network"], Option(help="How a mask becomes keypoints.")
    ] = "trace",
    weights: Annotated[
        Path | None, Option(help="A network from `train-keypoints`. Default: the shipped one.")
    ] = None,
    sample: Annotated[
        tuple[int, int, int, int] | None,
        Option(metavar="X Y WIDTH HEIGHT", help="A box on the rope, in the first image."),
    ] = None,
    patch: Annotated[Path | None, Option(help="An image that shows little but the rope.")] = None,
    color: Annotated[
        tuple[int, int, int] | None, Option(metavar="R G B", help="The rope's, from 0 to 255.")
    ] = None,
    rig: Annotated[Path | None, Option(help="A two-arm rig file.")] = None,
    camera_info: Annotated[
        Path | None, Option(help="With --rig, adds the cans and the table's coordinates.")
    ] = None,
    overlay: Annotated[Path | None, Option(metavar="DIR", help="Draw each result here.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find a rope's ordered keypoints in images or masks.

    The colour comes from --sample, --patch or --color; else from the rig; else from the longest
    thin thing in each image.
    """
    files = image or mask
    if not files or (image and mask):
        raise ConfigError("Give either --image or --mask, with one or more files.")
    if sum(given is not None for given in (sample, patch, color, mask)) > 1:
        raise ConfigError("Give one of --sample, --patch and --color, and only with --image.")
    if color and not all(0 <= value <= 255 for value in color):
        raise ConfigError(f"--color is R G B, each from 0 to 255; got {color}.")
    if camera_info and not rig:
        raise ConfigError("--camera-info needs --rig, which says where the camera is.")
    from tqdm import tqdm

    from ved_core.rope_rig import load_rope_rig
    from ved_perception.image_files import read_camera, read_color
    from ved_perception.rope.color import color_of
    from ved_perception.rope.survey import Survey, overlay_paths, sample_color

    pictures = overlay_paths(files, overlay) if overlay else []
    for picture in [] if overwrite else pictures:
        refuse_to_overwrite(picture)
    cell = load_rope_rig(rig) if rig else None
    if sample:
        color = sample_color(files[0], sample)
    elif patch:
        color = color_of(read_color(patch))
    elif cell and image and not color:
        color = cell.rope.color
    count = keypoints or (cell.rope.keypoints if cell else DEFAULT_KEYPOINTS)
    camera = (cell, read_camera(camera_info)) if cell and camera_info else None
    survey = Survey(count, method, weights, color, camera)
    findings = [
        survey.examine(file, is_mask=not image, picture=pictures[index] if pictures else None)
        for index, file in enumerate(tqdm(files, disable=None, delay=2, leave=False))
    ]
    show(as_json, {"ropes": list(map(asdict, findings))}, "\n".join(map(_describe, findings)))


def _describe(finding: "Finding") -> str:
    lines = [f"{finding.file}: {finding.cause or 'one rope'}"]
    if finding.color:
        lines.append(f"  rope.color: {list(finding.color)}")
    for index, (x, y) in enumerate(finding.keypoints_px or []):
        line = f"  {index:3} {x:8.1f} {y:8.1f} px"
        if finding.keypoints:
            line += " {:8.4f} {:8.4f} m".format(*finding.keypoints[index])
        lines.append(line if finding.seen and finding.seen[index] else f"{line}  inferred")
    lines += [
        f"  can {index}: {x:.4f} {y:.4f} m" for index, (x, y) in enumerate(finding.cans or [])
    ]
    return "\n".join(lines)
