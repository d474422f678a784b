from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ved_bringup.commands import Jobs, Json, Overwrite, RigFile, Seed
from ved_bringup.commands.diagnose.options import Out, PolicyOption, deliver, recordings_at


def command(
    source: Annotated[
        str,
        Argument(
            metavar="TASK|DIR|FILE",
            help="A simulated task, a folder of episodes, or a YAML list of staged frames.",
        ),
    ],
    policy: PolicyOption = None,
    out: Out = Path("cue-conflict.html"),
    per_pair: Annotated[int, Option(min=1, help="Conflicts for each pair of phases.")] = 20,
    seed: Seed = 0,
    rig: RigFile = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find out whether a policy watches the task, or its own arm."""
    path = recordings_at(source, policy, rig)
    from ved_core.report import check_destination

    check_destination(out, overwrite)
    from ved_core.episode_folders import find_episodes
    from ved_core.rig import load_rig
    from ved_experiments.diagnosis.cue_conflict import diagnose
    from ved_experiments.diagnosis.cue_conflict_page import cue_conflict_report
    from ved_experiments.diagnosis.recorded import RecordedSource
    from ved_experiments.diagnosis.simulated import SimulatedSource
    from ved_experiments.diagnosis.source import Source
    from ved_experiments.diagnosis.staged import StagedSource
    from ved_policy.diagnostics.subject import load_subject
    from ved_policy.training.demonstrations import rig_of

    name = policy or source
    observations: Source
    if path is None:
        subject = load_subject(name, load_rig(rig), seed)
        observations = SimulatedSource(source, subject.rig, per_pair, seed, jobs)
    elif path.is_dir():
        episodes = find_episodes(path)
        subject = load_subject(name, rig_of(episodes[0]), seed)
        observations = RecordedSource(path, episodes, subject.cloud, per_pair, seed, jobs)
    else:
        observations = StagedSource(path)
        subject = load_subject(name, observations.rig, seed)
    deliver(cue_conflict_report(diagnose(observations, subject), subject.cloud), out, as_json)
