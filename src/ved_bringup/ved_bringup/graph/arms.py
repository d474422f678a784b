"""The `arm` argument: each arm's node and its driver, and the simulator behind simulated ones."""

from ved_bringup.arguments import Arguments
from ved_bringup.graph.spec import Builder, Parameter
from ved_core.errors import ConfigError
from ved_sim.timing import ARM_PERIOD, LATENCY, LOCKSTEP_TIMEOUT


def check_arms(args: Arguments) -> None:
    if (args.camera == "sim") != (args.arm == "sim"):
        fitting = "sim" if args.camera == "sim" else "none"
        raise ConfigError(f"camera:={args.camera} needs arm:={fitting}; got arm:={args.arm}.")


def add_arms(graph: Builder, task: str, following: dict[str, Parameter]) -> None:
    """Add the rig's arms. `following` has the arm node's settings for following chunks."""
    if graph.args.arm == "none":
        return
    timing: dict[str, Parameter] = {"period": ARM_PERIOD}
    if graph.lockstep:
        timing |= {"latency": LATENCY, "timeout": 2 * LOCKSTEP_TIMEOUT}
    for side in graph.rig.arms:
        graph.add("ved_robot", "arm", False, side=side, **timing, **following)
    seed, peers = graph.args.seed, graph.so_far()
    graph.add("ved_sim", "sim", task=task, seed=seed, lockstep=graph.lockstep, peers=peers)
