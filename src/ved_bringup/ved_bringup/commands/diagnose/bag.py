from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ved_bringup.commands import Json, Overwrite, show


def command(
    bag: Annotated[Path, Argument(metavar="BAG", help="A recorded run: its folder, or a file.")],
    policy: Annotated[
        str | None,
        Option(help="A model or module:factory to compare with. For a rope's run, a planner."),
    ] = None,
    out: Annotated[
        Path | None, Option(help="The page. Default: the bag's name with _report.html, here.")
    ] = None,
    rig: Annotated[Path | None, Option(help="A rig file. Default: the bag's own.")] = None,
    color: Annotated[str | None, Option(help="The colour topic, if it is in doubt.")] = None,
    depth: Annotated[str | None, Option(help="The aligned depth's topic.")] = None,
    info: Annotated[str | None, Option(help="Colour's CameraInfo topic.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Say why a recorded run failed. This needs no ROS."""
    from ved_core.report import check_destination
    from ved_core.rope_rig import load_any_rig
    from ved_experiments.bag_diagnosis.report import diagnose_bag
    from ved_perception.bags.choices import Choices

    page = out or Path(f"{bag.resolve().name.removesuffix('.mcap')}_report.html")
    check_destination(page, overwrite)
    choices = Choices(color=color, depth=depth, info=info)
    report = diagnose_bag(bag, policy, load_any_rig(rig) if rig else None, choices)
    report.write(page)
    show(as_json, report.as_json() | {"out": page}, f"{report.as_text()}\nReport: {page}")
