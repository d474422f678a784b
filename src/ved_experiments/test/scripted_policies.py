"""Policies for rotate_plate whose habits are known. Each reads its cloud, and nothing else.

They share no code with the demonstrator or the diagnosis, and move at speeds of their own.
"""

from itertools import pairwise

import numpy as np

from ved_core.chunks import ActionChunk
from ved_core.cloud_config import CloudConfig
from ved_core.poses import pointing_down
from ved_core.rig import load_rig

RIM, LOW, HOVER, HIGH = 0.0975, 0.01, 0.06, 0.12
FINGER_SECONDS = 0.7
HOME = np.array([0.36, 0.0, 0.18])


class Scripted:
    """A plan lists x, y, z and yaw to pass through. At one that is repeated, the fingers move."""

    sees = CloudConfig(
        frame="base", crop=load_rig().workspace, voxel_size=0.005, table_margin=0.008
    )

    def act(self, view):
        black = ~view.cloud[:, 3:].any(axis=1)
        corners = np.array(self.plan(view.cloud[black, :3], view.cloud[~black]))
        corners[:, 3] = np.unwrap(corners[:, 3], period=np.pi)
        seconds = [
            max(np.linalg.norm((b - a)[:2]) / 0.13, abs(b - a)[2] / 0.1, abs(b - a)[3] / 0.7)
            or FINGER_SECONDS
            for a, b in pairwise(corners)
        ]
        times = np.cumsum([0, *seconds])
        path = np.transpose([np.interp(0.1 * np.arange(1, 21), times, c) for c in corners.T])
        poses = np.array([pointing_down(point[:3], point[3]) for point in path])
        return ActionChunk.after(view.stamp, poses, np.zeros(20), symmetric=True)


class ArmOnly(Scripted):
    """Takes the gripper's height, yaw and opening for the task's progress. It never sees a dish."""

    def plan(self, cer, _):
        here, width = gripper_of(cer)
        x, y, z, yaw = here
        end = np.pi / 2 if yaw < np.pi else 3 * np.pi / 2
        if width > 0.01 and abs(yaw - end) < np.radians(25):
            return [here, (x, y, HIGH, yaw)]
        if abs(yaw - np.pi) > np.pi / 2:
            return [here, here, (x, y, HIGH, yaw)]
        plan = [here]
        if HOVER < z < HOME[2] - 0.01:
            onward = (HOME[2] - HOVER) / (HOME[2] - z)
            x, y = HOME[:2] + onward * (here[:2] - HOME[:2])
            yaw = np.pi + onward * (yaw - np.pi)
            plan.append((x, y, HOVER, yaw))
        centre = np.array([x, y]) - RIM * np.array([np.cos(yaw), np.sin(yaw)])
        return [*plan, *turn(centre, yaw, end, width)]


class SceneOnly(Scripted):
    """Grasps a quarter turn from the tab, wherever the gripper is. It never sees a gripper."""

    def plan(self, _, scene):
        centre, start, end = job_of(scene)
        if start is None:
            return [on_rim(centre, end, HIGH)]
        return [on_rim(centre, start, HOVER), *turn(centre, start, end)]


class Recovering(Scripted):
    """Starts at the visible gripper, lifts clear, and heads back to where the dish needs it."""

    def plan(self, cer, scene):
        (here, width), (centre, start, end) = gripper_of(cer), job_of(scene)
        x, y, z, yaw = here
        if start is None:
            return [here, (x, y, max(z, HIGH), yaw)]
        if np.linalg.norm(here[:2] - on_rim(centre, start, z)[:2]) < 0.03 and z < HOVER + 0.01:
            return [here, *turn(centre, yaw, end + yaw - start, width)]
        lifted = (x, y, max(z, 0.04), yaw)
        return [here, lifted, on_rim(centre, start, 0.04), *turn(centre, start, end)]


class Random(Scripted):
    def __init__(self):
        self._rng = np.random.default_rng(0)

    def plan(self, cer, _):
        return [gripper_of(cer)[0], self._rng.uniform((0.2, -0.3, 0, 0), (0.8, 0.3, 0.3, np.pi))]


class Frozen(Scripted):
    def plan(self, cer, _):
        return [gripper_of(cer)[0]]


def gripper_of(cer):
    """Return x, y, z and yaw, and the width. The yaw is that of a place on the rim."""
    top = cer[:, 2].max()
    bar, fingers = cer[cer[:, 2] > top - 0.006, :2], cer[cer[:, 2] < top - 0.02, :2]
    middle = bar.mean(axis=0)
    along = np.linalg.svd(bar - middle, full_matrices=False)[2][0]
    yaw = (np.arctan2(along[1], along[0]) - np.pi / 2) % np.pi + np.pi / 2
    if abs(np.sin(yaw)) > 0.95 and np.sin(yaw) * middle[1] < 0:
        yaw += np.pi if yaw < np.pi else -np.pi
    width = 2 * np.abs((fingers - middle) @ along).mean() - 0.01
    return np.array([*middle, top - 0.0675, yaw]), width


def job_of(scene):
    """Return the dish's centre, and the angles at which to grasp and release its rim."""
    red = scene[:, 3] > 2 * scene[:, 4]
    rim = scene[~red & (scene[:, 2] > 0.014) & (scene[:, 2] < 0.025), :2]
    terms = np.column_stack([2 * rim, np.ones(len(rim))])
    centre = np.linalg.lstsq(terms, (rim**2).sum(axis=1), rcond=None)[0][:2]
    x, y = scene[red, :2].mean(axis=0) - centre if red.any() else (-1, 0)
    offset = np.arctan2(-y, -x)
    end = np.pi - np.copysign(np.pi / 2, offset)
    return centre, end + offset if abs(offset) > np.radians(8) else None, end


def on_rim(centre, angle, height):
    return np.array([*(centre + RIM * np.array([np.cos(angle), np.sin(angle)])), height, angle])


def turn(centre, start, end, width=0.085):
    arc = [on_rim(centre, angle, LOW) for angle in np.linspace(start, end, 8)]
    closing = arc[:1] if width > 0.04 else []
    return [*closing, *arc, arc[-1], on_rim(centre, end, HIGH)]
