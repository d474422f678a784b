from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ved_bringup.commands import Jobs, Json, Overwrite, RigFile, Seed
from ved_bringup.commands.diagnose.options import Out, PolicyOption, deliver, recordings_at


def command(
    source: Annotated[
        str, Argument(metavar="TASK|DIR", help="A simulated task, or a folder of episodes.")
    ],
    policy: PolicyOption = None,
    against: Annotated[
        str | None, Option(help="A second policy, to compare with on the same frames.")
    ] = None,
    out: Out = Path("sensitivity.html"),
    episodes: Annotated[int, Option(min=1, help="The most episodes to take frames from.")] = 20,
    seed: Seed = 0,
    rig: RigFile = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure how much a policy's features depend on the robot's body, and on the CER."""
    path = recordings_at(source, policy, rig)
    from ved_core.report import check_destination

    check_destination(out, overwrite)
    from ved_core.episode_folders import find_episodes
    from ved_core.rig import load_rig
    from ved_experiments.diagnosis.frames import recorded_samples, simulated_samples
    from ved_experiments.diagnosis.sensitivity import measure
    from ved_experiments.diagnosis.sensitivity_page import sensitivity_report
    from ved_policy.diagnostics.subject import load_subject
    from ved_policy.training.demonstrations import rig_of

    if path is None:
        cell = load_rig(rig)
        samples = simulated_samples(source, cell, episodes, seed, jobs)
    else:
        recordings = find_episodes(path)[:episodes]
        cell, samples = rig_of(recordings[0]), recorded_samples(recordings)
    subjects = [load_subject(name, cell, seed) for name in (policy or source, against) if name]
    report = sensitivity_report(measure(subjects, samples), source, path is None, seed)
    deliver(report, out, as_json)
