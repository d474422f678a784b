"""The set-up in which a bag feeds the nodes that once answered it. It has no arm and no driver."""

import json
import sys
from pathlib import Path

from ved_bringup.arguments import Arguments
from ved_bringup.camera_arguments import SAM2
from ved_bringup.graph import policy, rope
from ved_bringup.graph.masks import choose_mask
from ved_bringup.graph.spec import Builder, Graph
from ved_core import messages, topics
from ved_core.errors import ConfigError
from ved_core.files import sha256_of
from ved_core.launch_note import LaunchNote
from ved_core.model_file import read_card
from ved_core.rope_rig import RopeRig, load_any_rig
from ved_dlo_planner.planners import find_planner
from ved_perception.bags.run import Run, open_run
from ved_policy.shipped import find_model

_FOR_ROPES, _FOR_POLICIES = ("planner", "detector"), ("policy", "mask", "fast", *SAM2)


def build(launch: str, args: Arguments) -> Graph:
    _check(args)
    assert args.bag is not None
    path = Path(args.bag).expanduser().resolve()
    with open_run(path) as run:
        run.require(topics.COLOR, topics.CAMERA_INFO)
        if (rig := load_any_rig(args.rig) if args.rig else run.rig) is None:
            raise ConfigError(f"{path} has no rig: pass rig:=FILE, for the camera's calibration.")
        is_rope = isinstance(rig, RopeRig)
        if stray := _changed(args, _FOR_POLICIES if is_rope else _FOR_ROPES):
            raise ConfigError(f"{stray[0]} is not for a {'rope' if is_rope else 'policy'}'s run.")
        graph = Builder(_as_recorded(args, run.note), rig)
        decisions = run.bag.messages([topics.ROPE_DECISION.absolute_name])
        moments = json.dumps([messages.stamp_of(decision) for _, _, decision in decisions])
        if isinstance(rig, RopeRig):
            model = _add_rope(graph, rig, moments)
        else:
            model = _add_policy(graph, run)
        if not (args.policy or args.planner):
            _say_if_unlike(run.note, model)
    graph.add_recorder(by_default=False, model=model)
    graph.add(
        "ved_perception",
        "player",
        finishes=True,
        bag=str(path),
        lockstep=graph.lockstep,
        offset=args.offset,
        rate=args.rate,
        loop=args.loop,
        external=args.player == "external",
        moments=moments,
        peers=graph.so_far(),
    )
    return graph.finish("rope.rviz" if is_rope else "policy.rviz")


def _check(args: Arguments) -> None:
    if args.bag is None:
        raise ConfigError("The replay launch needs a bag: bag:=PATH.")
    if args.player == "external" and (stray := _changed(args, ("loop", "offset", "rate"))):
        raise ConfigError(f"With player:=external, {stray[0]} is up to `ros2 bag play`.")
    if args.loop and args.record not in (None, "none"):
        raise ConfigError("A recording's time cannot go back, so loop:=true takes no record.")


def _changed(args: Arguments, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if getattr(args, name) != Arguments.model_fields[name].default]


def _as_recorded(args: Arguments, note: LaunchNote) -> Arguments:
    """Return the arguments, with the recorded run's in place of those that were not given."""
    names = {"seed", "task", *_FOR_ROPES}
    # These were chosen for the recorded model and mask, and may not suit another.
    if args.policy is None:
        names |= {"policy", "mask", "fast"}
        # A bag does not get to choose what is downloaded.
        names |= {*SAM2} - {"sam2_model"} if args.mask is None else set()
    recorded = {name: text for name, text in note.arguments.items() if name in names}
    values = recorded | args.model_dump(exclude_unset=True) | {"camera": "bag", "arm": "none"}
    return Arguments.parse(values, "The bag's launch argument")


def _add_policy(graph: Builder, run: Run) -> Path:
    args = graph.args
    try:
        model = find_model(args.policy or args.task)
    except ConfigError as error:
        raise ConfigError(f"{error} Name the model to replay with policy:=.") from None
    embodiment = read_card(model).cloud.embodiment
    masking = choose_mask(args, embodiment)
    run.require(*masking.inputs(embodiment))
    policy.add_policy(graph, model, masking)
    return model


def _add_rope(graph: Builder, rig: RopeRig, moments: str) -> Path:
    method, model = find_planner(graph.args.planner or "search", None, rig)
    rope.add_planning(graph, method, model)
    graph.add("ved_dlo_planner", "rope_replay", moments=moments)
    return model


def _say_if_unlike(note: LaunchNote, model: Path) -> None:
    if note.model_sha256 is None:
        print(f"The bag does not name its model, so {model.name} is used.", file=sys.stderr)
    elif note.model_sha256 != sha256_of(model):
        print(f"{model} has changed since the run, so its answers will differ.", file=sys.stderr)
