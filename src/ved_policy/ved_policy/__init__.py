"""Point-cloud policies in RISE's shape: the network, its training and its use."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ved_policy.policy import Policy


def load_policy(model: str | Path, **options: Any) -> "Policy":
    """Load a shipped model by name, or any model by path, with the options of `Policy`."""
    # Imported here so that reading a model's settings does not load torch.
    from ved_policy.policy import Policy
    from ved_policy.shipped import find_model

    return Policy.load(find_model(model), **options)
