"""The `mask` argument: how the canonicalizer finds the robot in a frame."""

import re
from dataclasses import dataclass

from ved_bringup.arguments import Arguments
from ved_bringup.camera_arguments import SAM2
from ved_bringup.graph.spec import Parameter
from ved_core.cloud_config import Embodiment
from ved_core.errors import ConfigError
from ved_core.extras import require_extra
from ved_core.topics import Topic, observed
from ved_perception.sam2.settings import MODEL, Prompt, Sam2Settings


@dataclass(frozen=True)
class Masking:
    """`parameters` are the canonicalizer's."""

    needs_joints: bool
    parameters: dict[str, Parameter]

    def inputs(self, embodiment: Embodiment) -> list[Topic]:
        """Return the topics that the canonicalizer needs."""
        return observed(gripper=self.needs_joints or embodiment.has_cer, joints=self.needs_joints)


def choose_mask(args: Arguments, embodiment: Embodiment) -> Masking:
    """A model trained with a mask also runs without one, as in the paper, but not the reverse."""
    if args.mask in ("urdf", "sam2") and not embodiment.masked:
        raise ConfigError(
            f"mask:={args.mask} contradicts the model, which was trained on '{embodiment}' clouds."
        )
    if args.mask != "sam2":
        if stray := args.given(SAM2):
            raise ConfigError(f"{stray[0]} goes with mask:=sam2.")
        rendered = embodiment.masked and args.mask != "none"
        return Masking(rendered, {"mask": rendered})
    values = {"model": args.sam2_model or MODEL, "size": args.sam2_size}
    settings, prompt = Sam2Settings.parse(values, "mask:=sam2"), _prompt(args)
    require_extra("sam2")
    waited_for = args.arm == "sim" and args.clock == "lockstep"
    parameters: dict[str, Parameter] = {
        # SAM2 alone leaves slivers of the gripper, which a policy has never seen.
        "mask": prompt is None,
        "sam2": settings.model_dump_json(),
        "live": args.arm != "none" and not waited_for,
    }
    if prompt:
        parameters["prompt"] = prompt.model_dump_json()
    return Masking(prompt is None, parameters)


def _prompt(args: Arguments) -> Prompt | None:
    box, points = (
        re.findall(r"[^\s,;()\[\]]+", t or "") for t in (args.sam2_box, args.sam2_points)
    )
    if not (args.sam2_box or args.sam2_points):
        return None
    if len(points) % 2 or (args.sam2_box and len(box) != 4):
        raise ConfigError("sam2_box is LEFT,TOP,RIGHT,BOTTOM, and sam2_points is X,Y,X,Y,...")
    pairs = list(zip(points[::2], points[1::2], strict=True))
    return Prompt.parse({"box": box or None, "points": pairs}, "mask:=sam2")
