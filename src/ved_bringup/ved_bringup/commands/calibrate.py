from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ved_bringup.commands import Json, Overwrite, show
from ved_core.errors import ConfigError
from ved_core.extras import require_extra
from ved_core.files import refuse_to_overwrite


def command(
    recordings: Annotated[
        list[Path] | None,
        Argument(metavar="[EPISODE]...", help="The arm holding the board, pausing at each pose."),
    ] = None,
    rig: Annotated[Path | None, Option(help="Your rig file, with any camera pose.")] = None,
    out: Annotated[Path | None, Option(help="The calibrated rig file to write.")] = None,
    board: Annotated[Path | None, Option(help="Only write the board to print: a .pdf.")] = None,
    refine: Annotated[bool, Option(help="Fit depth to the robot's mesh too.")] = True,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find the camera's pose, and with two arms the right one's mount."""
    if board and not (recordings or rig or out):
        if not overwrite:
            refuse_to_overwrite(board)
        from ved_perception.calibration.board import write_board

        write_board(board)
        show(as_json, {"board": board}, f"Print {board}, and glue it to something flat and stiff.")
        return
    if board or not (recordings and rig and out):
        raise ConfigError("Pass EPISODE with --rig and --out, or else --board alone.")
    if not overwrite:
        refuse_to_overwrite(out)
    if refine:
        require_extra("calibration")
    from ved_core.episodes import Episode
    from ved_core.rig import rig_path
    from ved_core.rope_rig import load_any_rig
    from ved_perception.calibration.calibrate import calibrate
    from ved_perception.calibration.rig_file import write_calibrated
    from ved_perception.calibration.views import find_views

    cell = load_any_rig(rig)
    found = calibrate(find_views([Episode(p) for p in recordings], cell), cell, use_mesh=refine)
    write_calibrated(rig_path(rig), out, found)
    lines = [
        f"The {side} arm\n{report}".replace("The  ", "The ")
        for side, report in found.reports.items()
    ]
    lines.append(f"Wrote {out}. Look at it with: ved check {out} --recording {recordings[0]}")
    arms = {side or "arm": asdict(report) for side, report in found.reports.items()}
    camera = found.base_from_camera.tolist()
    show(as_json, {"rig": out, "base_from_camera": camera, "arms": arms}, "\n".join(lines))
