"""Publishes a RealSense camera, or plays one of its files, under realsense-ros's topic names."""

import json
import time
from dataclasses import replace

from ved_core import messages, topics
from ved_core.errors import VedError
from ved_perception.nodes.bag_camera import MAX_PAUSE
from ved_perception.realsense.camera import CameraLost, RealSense
from ved_perception.realsense.settings import RealSenseSettings
from ved_ros.conversions import calibration_message
from ved_ros.node import Level, Node, run_node
from ved_ros.readiness import wait_for_nodes

RETRY_PERIOD = 1.0


class RealSenseNode(Node):
    def __init__(self) -> None:
        super().__init__("realsense")
        text = self.setting("settings", "{}", "serial or file, width, height and fps, as JSON.")
        self._settings = RealSenseSettings.parse(json.loads(text), "The settings parameter")
        self._camera = RealSense(self._settings, self._now)
        self.advertise(*topics.observed(gripper=False, joints=False), topics.TF_STATIC)
        self.publish({topics.TF_STATIC: calibration_message(self.any_rig)})

    def run(self) -> int:
        if self._settings.file:
            return self._play()
        while True:
            try:
                if frame := self._camera.read():
                    self.publish(messages.frame_messages(frame))
                    self._report_running()
                self._pause(0.001)
            except CameraLost as error:
                self.report(Level.ERROR, f"{error} Waiting for it to return.")
                self._reopen()

    def close(self) -> None:
        self._camera.close()

    def _reopen(self) -> None:
        """Wait for the same camera, since the calibration is for no other."""
        self._camera.close()
        while True:
            self._pause(RETRY_PERIOD)
            try:
                self._camera = RealSense(
                    self._settings.replace(serial=self._camera.serial), self._now
                )
                return
            except VedError as error:
                self.report(Level.ERROR, f"The camera is lost. {error}")

    def _play(self) -> int:
        wait_for_nodes(self)
        previous, due = None, time.monotonic()
        while not self._camera.ended:
            if frame := self._camera.read():
                due += min(frame.stamp - (frame.stamp if previous is None else previous), MAX_PAUSE)
                self._pause(max(0.001, due - time.monotonic()))
                self.publish(messages.frame_messages(replace(frame, stamp=self._now())))
                self._report_running()
                previous = frame.stamp
        # Let the subscribers take the last frame.
        self._pause(1.0)
        print(f"Played {self._camera.paired} frames of {self._settings.file}.", flush=True)
        return 0

    def _report_running(self) -> None:
        camera = self._camera
        self.figures.update(frames=camera.paired, unpaired=camera.received - 2 * camera.paired)
        summary = camera.warning or f"{camera.serial}: {camera.description}"
        self.report(Level.WARN if camera.warning else Level.OK, summary)

    def _pause(self, seconds: float) -> None:
        self.spin_until(lambda: False, seconds)

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9


def main() -> None:
    run_node(RealSenseNode)


if __name__ == "__main__":
    main()
