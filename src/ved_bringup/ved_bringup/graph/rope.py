"""The set-up in which two arms drag a rope."""

from pathlib import Path

from ved_bringup.arguments import Arguments
from ved_bringup.graph.arms import add_arms, check_arms, check_made_for
from ved_bringup.graph.cameras import add_camera, choose_rig, open_bag
from ved_bringup.graph.spec import Builder, Graph
from ved_core import topics
from ved_core.chunks import STEP
from ved_core.rope_rig import RopeRig, load_rope_rig
from ved_dlo_planner.planner_file import read_card
from ved_dlo_planner.planners import find_planner


def build(launch: str, args: Arguments) -> Graph:
    check_arms(args)
    bag = open_bag(args)
    if bag:
        bag.require(topics.COLOR, topics.CAMERA_INFO)
    rig = choose_rig(args, bag, RopeRig, load_rope_rig)
    # A method's name goes with the shipped file, and a path with the search.
    method, model = find_planner(args.planner or "search", None, rig)
    check_made_for(args, rig, read_card(model).rig, "planner")

    graph = Builder(args, rig)
    add_planning(graph, method, model)
    graph.add("ved_dlo_planner", "rope_executor")
    record = graph.add_recorder(by_default=False, model=model, replan_period=STEP)
    add_camera(graph, bag)
    add_arms(graph, "rope", {"replan_period": STEP})
    if graph.episodes:
        graph.add(
            "ved_experiments",
            "rope_evaluator",
            finishes=True,
            task="rope",
            episodes=graph.episodes,
            seed=args.seed,
            record=record,
            peers=graph.so_far(),
        )
    return graph.finish("rope.rviz")


def add_planning(graph: Builder, method: str, model: Path) -> None:
    """Add the nodes that find the rope and choose its drags."""
    args, reliable = graph.args, graph.args.camera != "external"
    graph.add("ved_perception", "rope_detector", method=args.detector, reliable=reliable)
    graph.add(
        "ved_dlo_planner", "subgoal_planner", planner=method, model=str(model), seed=args.seed
    )
