"""Loads SAM2 for any input size, and prepares its input with no need for torchvision."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import interpolate

from ved_core.errors import ConfigError, ModelUnavailable
from ved_core.extras import import_extra
from ved_perception.sam2.settings import Sam2Settings

# ImageNet's statistics.
_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
_DEVIATION = torch.tensor([0.229, 0.224, 0.225])[:, None, None]


def load_model(settings: Sam2Settings) -> Any:
    """Return a `Sam2VideoModel`, on the GPU if there is one. The first use downloads it."""
    transformers = import_extra("sam2")
    transformers.logging.disable_progress_bar()
    # The published config has a deprecated key, about which a user can do nothing.
    transformers.logging.get_logger("transformers.models.sam2_video").setLevel("ERROR")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    size = settings.size or (1024 if device == "cuda" else 640)
    try:
        # Once the weights are here, the hub hears nothing more from this machine.
        source = {"local_files_only": _is_downloaded(settings.model)}
        config = transformers.AutoConfig.from_pretrained(settings.model, **source)
        if config.model_type != "sam2_video":
            raise ConfigError(f"{settings.model} is a {config.model_type} model, and not SAM2.")
        vision = config.vision_config
        config.image_size = config.prompt_encoder_config.image_size = size
        vision.backbone_config.image_size = [size, size]
        vision.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
        config.memory_attention_rope_feat_sizes = [size // 16] * 2
        model = transformers.Sam2VideoModel.from_pretrained(settings.model, config=config, **source)
    except (OSError, ValueError) as error:
        raise ModelUnavailable(
            f"SAM2 cannot be loaded from '{settings.model}'. With no network, download it "
            f"elsewhere and name its folder. The cause: {str(error).splitlines()[0]}"
        ) from None
    return model.to(device).eval()


def _is_downloaded(model: str) -> bool:
    cached = import_module("huggingface_hub").try_to_load_from_cache
    return Path(model).is_dir() or isinstance(cached(model, "model.safetensors"), str)


def model_input(color: np.ndarray, size: int) -> torch.Tensor:
    """Return (1, 3, size, size) from (H, W, 3) RGB bytes."""
    pixels = torch.tensor(np.ascontiguousarray(color)).permute(2, 0, 1)[None].float()
    resized = interpolate(pixels, (size, size), mode="bilinear", antialias=True)
    return ((resized / 255 - _MEAN) / _DEVIATION).contiguous()
