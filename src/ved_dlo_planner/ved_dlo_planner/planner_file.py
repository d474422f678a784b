"""The planner file: safetensors with the explored episodes, the networks and the rig."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from ved_core.config import Config
from ved_core.errors import ConfigError, DataError
from ved_core.files import whole
from ved_core.rope_rig import RopeRig
from ved_dlo_planner.experience import Experience
from ved_dlo_planner.features import table_middle
from ved_dlo_planner.mlp import Mlp

SHIPPED = Path(__file__).with_name("models") / "rope.safetensors"
FORMAT_VERSION = 1
_KEY = "ved_rope"
# Half precision keeps a point within 1 m of the table's middle to a quarter of a millimetre.
_STORED = np.float16


class PlannerCard(Config):
    """
    Attributes:
        rig: The rig that was explored.
        commands: What made the file, in order.
        networks: How many layers each network has. `ved rope collect` writes none.
    """

    version: Literal[1] = 1
    rig: RopeRig
    commands: tuple[str, ...]
    networks: dict[str, PositiveInt] = Field(default_factory=dict)


@dataclass(frozen=True)
class PlannerFile:
    card: PlannerCard
    experience: Experience
    networks: dict[str, Mlp]

    def network(self, name: str) -> Mlp:
        if name not in self.networks:
            raise ConfigError(
                f"The planner file has no {name} network. Make one with `ved rope train`, "
                "without --no-baselines."
            )
        return self.networks[name]


def write_planner(path: Path, file: PlannerFile) -> None:
    data, middle = file.experience, table_middle(file.card.rig)
    card = file.card.replace(
        networks={name: len(net.layers) for name, net in file.networks.items()}
    )
    tensors = {"ropes": data.ropes - middle, "moves": data.moves, "cans": data.cans - middle}
    for name, network in file.networks.items():
        tensors |= {f"{name}.{index}": layer for index, layer in enumerate(network.layers)}
    tensors = {name: np.ascontiguousarray(values, _STORED) for name, values in tensors.items()}
    with whole(path) as draft:
        sizes = {"sizes": data.sizes.astype(np.int32)}
        save_file(tensors | sizes, draft, {_KEY: card.model_dump_json()})
        draft.chmod(0o644)


def read_card(path: Path) -> PlannerCard:
    try:
        with safe_open(path, "numpy") as file:
            values = json.loads((file.metadata() or {})[_KEY])
    except (SafetensorError, OSError, json.JSONDecodeError) as error:
        raise DataError(f"{path} is missing, truncated, or not a planner file: {error}") from None
    except KeyError:
        raise DataError(f"{path} is a safetensors file, but not a rope planner.") from None
    if (version := values.get("version")) != FORMAT_VERSION:
        raise DataError(
            f"{path} has planner format {version}, and this release reads {FORMAT_VERSION}."
        )
    return PlannerCard.parse(values, path)


def read_planner(path: Path) -> PlannerFile:
    card, stored = read_card(path), load_file(path)
    tensors = {name: values.astype(np.float32) for name, values in stored.items()}
    if not all(np.isfinite(values).all() for values in tensors.values()):
        raise DataError(f"{path} holds values that are not finite.")
    middle = table_middle(card.rig)
    try:
        data = Experience(
            tensors["ropes"] + middle, tensors["moves"], stored["sizes"], tensors["cans"] + middle
        )
        networks = {
            name: Mlp(tuple(tensors[f"{name}.{index}"] for index in range(depth)))
            for name, depth in card.networks.items()
        }
    except KeyError as error:
        raise DataError(f"{path} lacks the tensor {error}.") from None
    if data.ropes.shape != (data.sizes.sum(), card.rig.rope.keypoints, 2):
        raise DataError(f"{path}: its episodes do not match their sizes, or its rig's rope.")
    return PlannerFile(card, data, networks)
