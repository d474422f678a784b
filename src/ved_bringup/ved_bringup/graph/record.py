"""The set-up in which a person demonstrates, and starts each recording with `ved operate`."""

from ved_bringup.arguments import Arguments
from ved_bringup.graph.arms import add_arms, check_arms
from ved_bringup.graph.cameras import add_camera, open_bag
from ved_bringup.graph.spec import Builder, Graph
from ved_core.errors import ConfigError
from ved_core.rig import load_rig
from ved_core.rope_rig import RopeRig, load_any_rig
from ved_sim.tasks import check_task


def build(launch: str, args: Arguments) -> Graph:
    if args.camera == "bag":
        raise ConfigError("A bag is a recording already. `ved import bag` converts other people's.")
    check_arms(args)
    open_bag(args)
    if args.rig is None and args.camera != "sim":
        raise ConfigError(f"camera:={args.camera} needs rig:=FILE, which each episode embeds.")
    rig = load_any_rig(args.rig) if args.rig else load_rig()
    task = "rope" if isinstance(rig, RopeRig) else args.task
    if args.camera == "sim" and not isinstance(rig, RopeRig):
        check_task(task)

    graph = Builder(args, rig)
    graph.episodes = 0
    # A RealSense file plays at once, so nobody would be in time to start its recording.
    if not graph.add_recorder(by_default=True, on_request=args.camera_file is None):
        raise ConfigError("The record launch needs a folder: record:=FOLDER.")
    add_camera(graph, None)
    add_arms(graph, task, {"teaching": True})
    return graph.finish("policy.rviz")
