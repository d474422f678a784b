"""Follows one object through a stream of images, in memory that does not grow."""

import time
from typing import Any

import numpy as np
import torch
from torch.nn.functional import interpolate

from ved_core.errors import DataError
from ved_core.extras import import_extra
from ved_core.frames import size_of
from ved_perception.sam2.model import load_model, model_input
from ved_perception.sam2.settings import Prompt, Sam2Settings

# SAM2's labels for a prompt's points.
_BESIDE, _ON, _TOP_LEFT, _BOTTOM_RIGHT = range(4)


class Sam2Tracker:
    """Takes (H, W, 3) RGB bytes, and returns that same image's (H, W) boolean mask.

    The mask is empty while the object is out of view, and the object is found when it returns.
    """

    def __init__(self, settings: Sam2Settings | None = None) -> None:
        self._model = load_model(settings or Sam2Settings())
        self.size: int = self._model.config.image_size
        self._session: Any = None
        self._index = 0

    @property
    def started(self) -> bool:
        return self._session is not None

    def start(self, color: np.ndarray, prompt: Prompt) -> np.ndarray:
        """Forget any earlier object, and take the one that `prompt` marks in this image."""
        corners = [prompt.box[:2], prompt.box[2:]] if prompt.box else []
        points = np.array([*corners, *prompt.points, *prompt.negatives])
        extent = color.shape[1], color.shape[0]
        if not ((points >= 0) & (points <= extent)).all():
            raise DataError(f"The prompt ({prompt}) lies outside the {size_of(color)} image.")
        labels = [_TOP_LEFT, _BOTTOM_RIGHT] if prompt.box else []
        labels += [_ON] * len(prompt.points) + [_BESIDE] * len(prompt.negatives)
        inputs = {
            "point_coords": torch.tensor(points * self.size / extent).float()[None, None],
            "point_labels": torch.tensor(labels, dtype=torch.int32)[None, None],
        }
        places = ("inference_device", "inference_state_device", "video_storage_device")
        self._session = import_extra("sam2").Sam2VideoInferenceSession(
            dtype=self._model.dtype, **dict.fromkeys(places, self._model.device)
        )
        self._session.add_point_inputs(self._session.obj_id_to_idx(0), 0, inputs)
        self._session.obj_with_new_inputs, self._index = [0], 0
        mask = self.track(color)
        if not mask.any():
            self.reset()
        return mask

    def track(self, color: np.ndarray) -> np.ndarray:
        """Return the object's mask in the next image."""
        if not self.started:
            raise DataError("SAM2 has no object to follow: no prompt has marked one.")
        output = self._model(self._session, self._index, model_input(color, self.size))
        logits = interpolate(output.pred_masks.float(), color.shape[:2], mode="bilinear")
        mask: np.ndarray = (logits[0, 0] > 0).cpu().numpy()
        # A frame without the object takes no place in memory, which keeps how it last looked.
        self._index += bool(mask.any())
        self._prune()
        return mask

    def reset(self) -> None:
        self._session = None

    def seconds_per_frame(self) -> float:
        """Time a made-up scene, and reset. A longer run is slower, as its memory fills."""
        color = np.full((480, 640, 3), 200, np.uint8)
        color[140:340, 200:440] = (200, 30, 30)
        self.start(color, Prompt(box=(200, 140, 440, 340)))
        began = time.perf_counter()
        self.track(color)
        self.reset()
        return time.perf_counter() - began

    def _prune(self) -> None:
        """The session keeps every frame, though the model looks back over only the last few."""
        session, config = self._session, self._model.config
        session.processed_frames.clear()
        session.cache.clear_all()
        oldest = self._index - max(config.num_maskmem, config.max_object_pointers_in_encoder)
        outputs = session.output_dict_per_obj[0]["non_cond_frame_outputs"]
        for by_frame in (outputs, session.frames_tracked_per_obj[0]):
            by_frame.pop(oldest, None)
        for output in outputs.values():
            output.pop("high_res_masks", None)
