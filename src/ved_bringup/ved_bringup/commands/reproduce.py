"""`ved reproduce TABLE`. Each table is one command of `app`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from ved_bringup.commands import ClusterAddress, Jobs, Json, RigFile, Seed, show

if TYPE_CHECKING:
    from ved_experiments.tables.engine import Engine

app = Typer(
    help="Make a paper's table in simulation. Repeat the command to resume it.",
    subcommand_metavar="TABLE",
    no_args_is_help=True,
)

# The tables of the VED paper share both folders.
TABLES, WORK = Path("runs/reproduce/tables"), Path("runs/reproduce/work")
Out = Annotated[Path, Option(help="The folder for the table and its cells, which are small.")]
Work = Annotated[Path, Option(help="The folder for demonstrations and models.")]
Tasks = Annotated[list[str] | None, Option(help="Only this task. Can be repeated.")]
Variants = Annotated[list[str] | None, Option(help="Only this variant. Can be repeated.")]
Run = Annotated[bool, Option(help="Make missing cells, or only write the table.")]
Demonstrations = Annotated[int, Option(help="For each task.")]
Steps = Annotated[int | None, Option(help="For each model. Default: ved train's.")]
SceneSeed = Annotated[int, Option(help="Draws the scenes of the evaluation.")]


def command_line(table: str, **options: list[str] | int | None) -> str:
    """Return the command that makes the same cells, whatever the machine and the folders."""
    words = ["ved", "reproduce", table]
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given] * (given is not None):
            words += [f"--{name}", str(value)]
    return shlex.join(words)


@contextmanager
def _engine(
    out: Path, work: Path, line: str, jobs: int | None, cluster: str | None
) -> Iterator["Engine"]:
    from ved_core.parallel import on_cluster
    from ved_experiments.tables.engine import Engine
    from ved_policy.shipped import shipped_models

    with on_cluster(cluster, work.resolve(), *shipped_models().values()):
        yield Engine(out, work.resolve(), line, jobs)


def _add_success_table(name: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        out: Out = TABLES,
        work: Work = WORK,
        task: Tasks = None,
        variant: Variants = None,
        run: Run = True,
        episodes: Annotated[int, Option(help="For each cell.")] = 100,
        demonstrations: Demonstrations = 50,
        steps: Steps = None,
        seed: SceneSeed = 0,
        jobs: Jobs = None,
        cluster: ClusterAddress = None,
        as_json: Json = False,
    ) -> None:
        from ved_experiments.tables import paper
        from ved_experiments.tables.reproduce import reproduce
        from ved_experiments.tables.success import Budget

        table = paper.TABLES[name]
        rows = table.chosen(task or [], variant or [])
        sizes = {
            "episodes": episodes,
            "demonstrations": demonstrations,
            "steps": steps,
            "seed": seed,
        }
        budget = Budget.parse(sizes, f"ved reproduce {name}")
        line = command_line(name, task=task, variant=variant, **sizes)
        with _engine(out, work, line, jobs, cluster) as engine:
            report = reproduce(table, rows if run else [], budget, engine)
        text = f"{report.as_markdown()}\n\nThis table, its plot and its JSON are in {out}."
        show(as_json, report.as_json() | {"out": out}, text)


_add_success_table(
    "transfer", "Learn four tasks from hands, with and without the mask and the CER."
)
_add_success_table("cer-design", "Compare the CER's shapes, and deploy with and without a mask.")
_add_success_table("novel-configuration", "Start the arm where no demonstration does.")


@app.command()
def cue_conflict(
    out: Out = TABLES,
    work: Work = WORK,
    task: Tasks = None,
    variant: Variants = None,
    run: Run = True,
    episodes: Annotated[int, Option(help="For each policy's success.")] = 100,
    per_pair: Annotated[int, Option(min=1, help="Conflicts for each pair of phases.")] = 20,
    demonstrations: Demonstrations = 50,
    steps: Steps = None,
    seed: SceneSeed = 0,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
    as_json: Json = False,
) -> None:
    """Find the phases in which six compact policies follow their own arm."""
    from ved_experiments.diagnosis.cue_conflict_table import TABLE, reproduce
    from ved_experiments.tables.success import Budget

    rows = TABLE.chosen(task or [], variant or [])
    sizes = {"episodes": episodes, "demonstrations": demonstrations, "steps": steps, "seed": seed}
    budget = Budget.parse(sizes, f"ved reproduce {TABLE.name}")
    line = command_line(TABLE.name, task=task, variant=variant, **sizes, **{"per-pair": per_pair})
    with _engine(out, work, line, jobs, cluster) as engine:
        figures, text = reproduce(rows if run else [], budget, per_pair, engine)
    places = f"This table, its matrices and its JSON are in {out}, and the pages in {work}/reports."
    show(as_json, figures | {"out": out}, f"{text}\n\n{places}")


@app.command()
def sensitivity(
    out: Out = TABLES,
    work: Work = WORK,
    task: Tasks = None,
    variant: Variants = None,
    run: Run = True,
    episodes: Annotated[int, Option(help="To take frames from, in each task.")] = 20,
    demonstrations: Demonstrations = 50,
    steps: Steps = None,
    seed: SceneSeed = 0,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
    as_json: Json = False,
) -> None:
    """Compare the sensitivity to the robot's body of models trained with and without a mask."""
    from ved_experiments.diagnosis.sensitivity_table import TABLE, reproduce
    from ved_experiments.tables.success import Budget

    rows = TABLE.chosen(task or [], variant or [])
    sizes = {"episodes": episodes, "demonstrations": demonstrations, "steps": steps, "seed": seed}
    budget = Budget.parse(sizes, f"ved reproduce {TABLE.name}")
    line = command_line(TABLE.name, task=task, variant=variant, **sizes)
    with _engine(out, work, line, jobs, cluster) as engine:
        figures, text = reproduce(rows if run else [], budget, engine)
    show(as_json, figures | {"out": out}, f"{text}\n\nThis table and its JSON are in {out}.")


@app.command()
def rope(
    out: Annotated[Path, Option(help="The folder for it all.")] = Path("runs/reproduce/rope"),
    episodes: Annotated[int, Option(help="For each planner, in each setting.")] = 500,
    seed: Seed = 0,
    rig: RigFile = None,
    jobs: Jobs = None,
    cluster: ClusterAddress = None,
    as_json: Json = False,
) -> None:
    """Compare every rope planner, and sweep reach and clearance."""
    from ved_core.parallel import on_cluster
    from ved_core.rope_rig import load_rope_rig
    from ved_experiments.rope import report
    from ved_experiments.rope.reproduce import Study, reproduce

    values = {"rig": load_rope_rig(rig), "episodes": episodes, "seed": seed}
    study = Study.parse(values, "ved reproduce rope")
    with on_cluster(cluster, out.resolve()):
        cells = reproduce(study, out.resolve(), jobs)
    text = f"{report.as_table(cells)}\n\nSimulated. The plots and results.json are in {out}."
    show(as_json, report.as_json(cells) | {"out": out}, text)
