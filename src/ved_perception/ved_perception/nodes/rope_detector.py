"""Answers the newest colour image with the state of the rope, or with why there is none."""

from typing import cast

from ved_core import messages, topics
from ved_core.errors import DataError
from ved_core.messages import Message
from ved_perception.rope.detector import Method, RopeDetector
from ved_ros.node import Level, Node, run_node
from ved_ros.rope_conversions import problem_message, sighting_message
from ved_ros.worker import NewestWorker


class RopeDetectorNode(Node):
    def __init__(self) -> None:
        super().__init__("rope_detector")
        method = cast(Method, self.setting("method", "trace", "trace or network."))
        reliable = self.setting("reliable", True, "False also hears best-effort publishers.")
        self._detector = RopeDetector(self.rope_rig_setting(), method)
        self._detector.warm_up()
        self._info: Message = None
        self._early: Message = None
        self._worker = NewestWorker(self, self._answer)
        self.advertise(topics.ROPE_STATE)
        self.subscribe(topics.CAMERA_INFO, self._on_info, reliable=reliable)
        self.subscribe(topics.COLOR, self._on_image, reliable=reliable)

    def close(self) -> None:
        self._worker.close()

    def _on_info(self, info: Message) -> None:
        self._info, early, self._early = info, self._early, None
        if early:
            self._worker.submit(early)

    def _on_image(self, image: Message) -> None:
        if self._info:
            self._worker.submit(image)
        else:
            self._early = image
            self.figures["images_without_camera_info"] = 1

    def _answer(self, image: Message) -> None:
        stamp = messages.stamp_of(image)
        try:
            color, camera = messages.pixels_of(image), messages.intrinsics_of(self._info)
            camera.check_size(color)
            if lens := messages.lens_of(self._info):
                color = lens.color(color)
            state = sighting_message(stamp, self._detector.detect(color, camera))
        except DataError as error:
            state = problem_message(stamp, str(error))
        self.publish({topics.ROPE_STATE: state})
        # The arms hide the rope in every action, so that is no warning. The executor judges.
        self.report(Level.OK, "no clear view" if state.problem else "running")


def main() -> None:
    run_node(RopeDetectorNode)


if __name__ == "__main__":
    main()
