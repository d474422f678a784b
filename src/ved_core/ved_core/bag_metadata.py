"""What a rosbag2 folder's metadata.yaml says."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from ved_core.errors import DataError


@dataclass(frozen=True)
class BagMetadata:
    """
    Attributes:
        counts: Messages by topic.
        compression: "file" or "message" if rosbag2 itself compressed the bag.
    """

    storage: str
    files: list[Path]
    counts: dict[str, int]
    compression: str
    custom: dict[str, str]


def read_bag_metadata(path: Path) -> BagMetadata:
    try:
        # `read_yaml` takes thirty times as long, which a folder of episodes multiplies.
        info = yaml.load(path.read_bytes(), yaml.CSafeLoader)["rosbag2_bagfile_information"]
        counts: dict[str, int] = {}
        for entry in info["topics_with_message_count"]:
            name = entry["topic_metadata"]["name"]
            counts[name] = counts.get(name, 0) + entry["message_count"]
        return BagMetadata(
            info["storage_identifier"],
            # Old versions put the folder's name first.
            [path.with_name(Path(name).name) for name in info["relative_file_paths"]],
            counts,
            (info.get("compression_mode") or "").lower(),
            info.get("custom_data") or {},
        )
    except (KeyError, TypeError, yaml.YAMLError):
        raise DataError(f"{path} is not a rosbag2 metadata file.") from None
