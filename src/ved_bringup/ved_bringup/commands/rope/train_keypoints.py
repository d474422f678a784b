from pathlib import Path
from typing import Annotated

from typer import Option

from ved_bringup.commands import Json, Overwrite, Seed, show
from ved_core.files import refuse_to_overwrite


def command(
    out: Annotated[Path, Option(help="The .safetensors file to write.")],
    steps: Annotated[int, Option(min=1, help="Of 128 masks each.")] = 20_000,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train the keypoint network of `detect --method network`, on masks that it draws."""
    if not overwrite:
        refuse_to_overwrite(out)
    from ved_perception.rope.training import train_network

    loss = train_network(out, steps, seed)
    show(as_json, {"out": out, "loss": loss}, f"Network: {out} (loss {loss:.4f})")
