"""The set-up in which a point-cloud policy drives one arm."""

from pathlib import Path

from ved_bringup.arguments import Arguments
from ved_bringup.graph.arms import add_arms, check_arms, check_made_for
from ved_bringup.graph.cameras import add_camera, choose_rig, open_bag
from ved_bringup.graph.masks import Masking, choose_mask
from ved_bringup.graph.spec import Builder, Graph
from ved_core.model_file import read_card
from ved_core.rig import Rig, load_rig
from ved_policy.baselines.config import refuse_images
from ved_policy.shipped import find_model
from ved_sim.tasks import check_task


def build(launch: str, args: Arguments) -> Graph:
    check_arms(args)
    bag = open_bag(args)
    if args.camera == "sim":
        check_task(args.task)
    model = find_model(args.policy or args.task)
    card = read_card(model).executed_with(args.replan_period, args.ensemble)
    embodiment = card.cloud.embodiment
    masking = choose_mask(args, embodiment)
    if bag:
        bag.require(*masking.inputs(embodiment))
    rig = choose_rig(args, bag, Rig, load_rig)
    if args.arm != "none":
        card.check_tool(rig)
    check_made_for(args, rig, card.rig, "policy")

    graph = Builder(args, rig)
    add_policy(graph, model, masking)
    is_demo = launch == "rotate_plate" and graph.episodes > 0
    record = graph.add_recorder(by_default=is_demo, model=model, replan_period=card.replan_period)
    add_camera(graph, bag)
    add_arms(graph, args.task, {"replan_period": card.replan_period, "ensemble": card.ensemble})
    if graph.episodes:
        graph.add(
            "ved_experiments",
            "evaluator",
            finishes=True,
            model=str(model),
            task=args.task,
            episodes=graph.episodes,
            seed=args.seed,
            novel_start=args.start == "novel",
            record=record,
            peers=graph.so_far(),
        )
    return graph.finish("policy.rviz")


def add_policy(graph: Builder, model: Path, masking: Masking) -> None:
    """Add the nodes that turn frames into chunks."""
    args = graph.args
    refuse_images(read_card(model), model)
    # Someone else's camera may publish best effort, which a reliable subscriber never hears.
    reliable = args.camera != "external"
    own = dict(masking.parameters, model=str(model), reliable=reliable)
    graph.add("ved_perception", "canonicalizer", False, **own)
    graph.add("ved_policy", "policy", model=str(model), seed=args.seed, fast=args.fast)
