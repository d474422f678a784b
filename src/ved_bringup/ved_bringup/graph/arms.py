"""The `arm` argument: each arm's node and its driver, and the simulator behind simulated ones."""

from ipaddress import AddressValueError, IPv4Address

from ved_bringup.arguments import Arguments
from ved_bringup.graph.spec import Builder, Parameter
from ved_core import topics
from ved_core.errors import ConfigError
from ved_core.extras import require_extra
from ved_core.rope_rig import AnyRig
from ved_sim.timing import ARM_PERIOD, LATENCY, LOCKSTEP_TIMEOUT

# The argument that has each side's address.
_ADDRESSES = {"": "robot_ip", "left": "left_ip", "right": "right_ip"}
# A simulated arm shares its machine with the simulator, which may stall it. ur_rtde itself gives
# up after 2.5 s.
_REHEARSAL_DEADLINE, _REHEARSAL_TIMEOUT = 2.0, 10.0


def check_arms(args: Arguments) -> None:
    """Refuse an `arm` that does not fit the other arguments. This opens no connection."""
    addresses = _addresses(args)
    if args.arm != "ur":
        if stray := args.given(tuple(_ADDRESSES.values())):
            raise ConfigError(f"{stray[0]} goes with arm:=ur; got arm:={args.arm}.")
        if (args.camera == "sim") != (args.arm == "sim"):
            fitting = "sim" if args.camera == "sim" else "none or arm:=ur"
            raise ConfigError(f"camera:={args.camera} needs arm:={fitting}; got arm:={args.arm}.")
        return
    if not addresses:
        raise ConfigError("arm:=ur needs robot_ip:=ADDRESS, or left_ip and right_ip for two arms.")
    if args.rig is None:
        raise ConfigError("arm:=ur needs rig:=FILE, for the arm, its tool and its limits.")
    if len(set(addresses.values())) < len(addresses):
        raise ConfigError("Two arms cannot share one address.")
    if len({address.is_loopback for address in addresses.values()}) > 1:
        raise ConfigError("One address is on loopback and one is real. Use two of a kind.")
    if args.camera in ("sim", "bag") and _is_real(args):
        raise ConfigError(
            f"camera:={args.camera} must not drive a real arm. Use camera:=realsense or "
            "camera:=external, or rehearse at a loopback address such as 127.0.0.2."
        )


def check_made_for(args: Arguments, rig: AnyRig, made_for: AnyRig | None, argument: str) -> None:
    """Refuse UR arms a default model from another rig. `argument` is the one that would name it."""
    if args.arm != "ur" or getattr(args, argument):
        return
    if made_for is None or _build_of(made_for) != _build_of(rig):
        source = "in simulation" if made_for and made_for.simulated else "on another rig"
        raise ConfigError(
            f"The default {argument} was made {source}, not for {args.rig}. Train your own, or if "
            f"you mean to run this one, name it with {argument}:=NAME."
        )


def add_arms(graph: Builder, task: str, following: dict[str, Parameter]) -> None:
    """Add the rig's arms. `following` has the arm node's settings for following chunks."""
    args, simulated = graph.args, graph.args.camera == "sim"
    if args.arm == "none":
        return
    timing: dict[str, Parameter] = {"period": ARM_PERIOD}
    if simulated and graph.lockstep:
        timing |= {"latency": LATENCY, "timeout": 2 * LOCKSTEP_TIMEOUT}
    elif simulated:
        timing["timeout"] = _REHEARSAL_TIMEOUT
    for side in graph.rig.arms:
        graph.add("ved_robot", "arm", False, side=side, **timing, **following)
    stand_ins = _add_drivers(graph) if args.arm == "ur" else {}
    if simulated:
        settings = dict(stand_ins, task=task, seed=args.seed, lockstep=graph.lockstep)
        graph.add("ved_sim", "sim", False, peers=graph.so_far(), **settings)


def _add_drivers(graph: Builder) -> dict[str, Parameter]:
    """Return the simulator's settings for the stand-ins that these drivers need, if any."""
    args, addresses, sides = graph.args, _addresses(graph.args), graph.rig.arms
    if addresses.keys() != sides.keys():
        needed = " and ".join(_ADDRESSES[side] for side in sides)
        raise ConfigError(f"The arms of {args.rig} take {needed}, and no other address.")
    if graph.rig.simulated and _is_real(args):
        raise ConfigError(
            f"{args.rig} is marked `simulated`, so its calibration and limits are not a real "
            "arm's. docs/real_rig.md says how to describe yours."
        )
    require_extra("ur")
    rehearsal: dict[str, Parameter] = {}
    if args.camera == "sim":
        rehearsal = {"stand_in": True, "deadline": _REHEARSAL_DEADLINE}
    # A bag has the states that go with its frames, and the arm's own must not mix with them.
    live = (topics.JOINT_STATES, topics.GRIPPER_POSE, topics.GRIPPER_WIDTH) * (args.camera == "bag")
    for side in sides:
        own = dict(rehearsal, side=side, address=str(addresses[side]), period=ARM_PERIOD)
        graph.add("ved_robot", "ur_driver", False, **own)
        graph.remap({topic.of(side).name: f"live/{topic.of(side).name}" for topic in live})
    return {"stand_ins": [str(addresses[side]) for side in sides]} if rehearsal else {}


def _addresses(args: Arguments) -> dict[str, IPv4Address]:
    addresses = {}
    for side, name in _ADDRESSES.items():
        if (text := getattr(args, name)) is None:
            continue
        # Not a host's name, which could stand for loopback today and for a robot tomorrow.
        try:
            address = addresses[side] = IPv4Address(text)
        except AddressValueError:
            raise ConfigError(f"{name} is an IPv4 address in numbers; got '{text}'.") from None
        if address.is_unspecified or address.is_multicast or address.is_reserved:
            raise ConfigError(f"{name}: {text} is not one machine's address.")
    return addresses


def _is_real(args: Arguments) -> bool:
    return not all(address.is_loopback for address in _addresses(args).values())


def _build_of(rig: AnyRig) -> object:
    """Return what a model depends on. It survives a new calibration, and new limits."""
    arms = {
        side: (a.model, a.mount.position[:2], a.flange_from_gripper) for side, a in rig.arms.items()
    }
    return rig.simulated, arms
