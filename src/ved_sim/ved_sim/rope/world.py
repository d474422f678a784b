"""Two arms, cans with markers, and a rope of capsules that the fingers hold by friction."""

from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

import cv2
import numpy as np
import pybullet

from ved_core.poses import make_pose, transform, turned_about_z
from ved_core.rope import RopeState
from ved_core.rope_rig import RopeRig
from ved_robot.description import add_joint
from ved_robot.mesh import Mesh
from ved_sim.physics import Connection, add_inertia, load_body, load_urdf
from ved_sim.shapes import Body, Shape
from ved_sim.world import World

# A 10 mm braided rope weighs about this, in kilograms a metre.
DENSITY = 0.065
FRICTION = 0.5
# The torque that bends a joint. Friction on two links outweighs it.
_JOINT_FRICTION = 2e-4
# With pads heavier than the tip of a link, the solver does not converge, and they sink through it.
_PAD_MASS = 0.0005
# The rope cannot droop, so on a hard table a few links would bear all its weight, and so all its
# friction. This lets each sink by half a millimetre.
_YIELDING = {"contactStiffness": 30, "contactDamping": 0.3}
# An arm would sink right through that, so this far under it is a hard board.
_BOARD_DEPTH = 0.002
_CAN_FRICTION = 0.25
_CAN_COLOR = (0.9, 0.9, 0.88)
# The black square's side, as a share of the can's diameter.
_MARKER_SHARE = 0.62
# A capsule is built along z, and a link lies along x.
_ALONG_X = make_pose((0, 0, 0), [[0, 0, 1], [0, 1, 0], [-1, 0, 0]])


class RopeWorld(World):
    iterations = 50
    # The least that a 2F-85 grips with.
    grip_force = 20.0

    def __init__(self, rig: RopeRig) -> None:
        super().__init__(rig)
        self._rig = rig
        # The surface goes on past the part of the table that the rules use.
        self.table_size = tuple(np.subtract(rig.table.high, rig.table.low) + 1.2)
        self.table_middle = tuple(np.add(rig.table.high, rig.table.low) / 2)

    def lay_out(self, state: RopeState, time: float) -> None:
        rig, self._cans = self._rig, state.cans
        self.reset({f"can {i}": can_body(rig, centre) for i, centre in enumerate(state.cans)}, time)
        # With split impulses, Bullet never brings back a joint that is some degrees past its limit.
        self._client.setPhysicsEngineParameter(useSplitImpulse=0)
        self._client.changeDynamics(self._ids["table"], -1, **_YIELDING)
        for arm in self.arms.values():
            arm.set_pad_mass(_PAD_MASS)
            # The plain palm has corners that a 2F-85 lacks. The referee judges the real shape.
            for number in range(len(state.cans)):
                arm.let_palm_pass(self._ids[f"can {number}"])
        parts = len(super().part_poses())
        self._rope = ChainedRope(self._client, rig, state.rope)
        self._add_board()
        first_can = parts - len(state.cans)
        markers = [_marker(rig, i, first_can + i) for i in range(len(state.cans))]
        self.mesh = Mesh.join([self.mesh, *markers, self._rope.mesh(parts)])

    def _add_board(self) -> None:
        table = self.bodies["table"]
        lowered = replace(table, pose=make_pose((0, 0, -_BOARD_DEPTH)) @ table.pose)
        board = load_body(self._client, lowered)
        for link in range(-1, self._client.getNumJoints(self._rope.body)):
            self._client.setCollisionFilterPair(self._rope.body, board, link, -1, 0)

    def rope_state(self) -> RopeState:
        return RopeState(self._rope.keypoints()[:, :2], self._cans)

    def part_poses(self) -> np.ndarray:
        return np.concatenate([super().part_poses(), self._rope.link_poses()])


class ChainedRope:
    """Equal links, joined by hinges about the vertical that stop at the rig's `max_bend`."""

    def __init__(self, client: Connection, rig: RopeRig, keypoints: np.ndarray) -> None:
        self._client, self._settings = client, rig.rope
        steps = np.diff(keypoints, axis=0)
        self._length, self._count = float(np.linalg.norm(steps, axis=1).mean()), len(steps)
        yaws = np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))
        start = turned_about_z((*keypoints[0], rig.table_height + rig.rope.radius), yaws[0])
        self.body = load_urdf(client, self._describe(), start, fixed=False)
        for joint, bend in enumerate(np.diff(yaws)):
            client.resetJointState(self.body, joint, bend)
            client.setJointMotorControl2(
                self.body, joint, pybullet.VELOCITY_CONTROL, 0, force=_JOINT_FRICTION
            )
        for link in range(-1, self._count - 1):
            # The table's friction is 0.5, and Bullet multiplies the two.
            client.changeDynamics(self.body, link, lateralFriction=2 * FRICTION)
        # A rope at rest costs nothing until it is touched.
        client.changeDynamics(
            self.body, -1, activationState=pybullet.ACTIVATION_STATE_ENABLE_SLEEPING
        )

    def link_poses(self) -> np.ndarray:
        """Return each link's pose, at its middle, with x toward the next."""
        states = [
            self._client.getBasePositionAndOrientation(self.body),
            *self._client.getLinkStates(self.body, range(self._count - 1), 0, 1),
        ]
        rotations = [pybullet.getMatrixFromQuaternion(state[1]) for state in states]
        return make_pose([state[0] for state in states], np.reshape(rotations, (-1, 3, 3)))

    def keypoints(self) -> np.ndarray:
        poses = self.link_poses()
        middles, halves = poses[:, :3, 3], poses[:, :3, 0] * self._length / 2
        return np.vstack([middles - halves, middles[-1] + halves[-1]])

    def mesh(self, first_part: int) -> Mesh:
        # Here, so that a simulator with one arm does not wait for it.
        import trimesh

        capsule = trimesh.creation.capsule(self._length, self._settings.radius, (8, 8))
        vertices = transform(_ALONG_X, np.array(capsule.vertices))
        faces, color = np.array(capsule.faces), np.divide(self._settings.color, 255)
        parts = range(first_part, first_part + self._count)
        return Mesh.join([Mesh.solid(vertices, faces, color, part) for part in parts])

    def _describe(self) -> Element:
        robot, middle = Element("robot", name="rope"), f"{self._length / 2} 0 0"
        size = {"radius": str(self._settings.radius), "length": str(self._length)}
        for number in range(self._count):
            link = SubElement(robot, "link", name=f"link{number}")
            SubElement(add_inertia(link, DENSITY * self._length), "origin", xyz=middle)
            collision = SubElement(link, "collision")
            SubElement(collision, "origin", xyz=middle, rpy=f"0 {np.pi / 2} 0")
            SubElement(SubElement(collision, "geometry"), "capsule", size)
            if number == self._count // 2:
                # A real rope flattens where it lies. Without that, a straight one rolls away.
                flat, radius = SubElement(link, "collision"), self._settings.radius
                SubElement(flat, "origin", xyz=middle)
                box = f"{self._length / 2} {1.4 * radius} {2 * radius}"
                SubElement(SubElement(flat, "geometry"), "box", size=box)
            if number:
                names, end = (f"link{number - 1}", f"link{number}"), (self._length, 0, 0)
                joint = add_joint(robot, *names, make_pose(end), "revolute")
                SubElement(joint, "axis", xyz="0 0 1")
                bend = self._settings.max_bend
                limits = {"lower": str(-bend), "upper": str(bend), "effort": "1", "velocity": "50"}
                SubElement(joint, "limit", limits)
        return robot


def can_body(rig: RopeRig, centre: np.ndarray) -> Body:
    diameter, height = 2 * rig.cans.radius, rig.cans.height
    # Any angle would do, and a can's place gives one that repeats.
    pose = turned_about_z((*centre, rig.table_height + height / 2), 1000 * centre.sum())
    return Body(
        (Shape((diameter, diameter, height), _CAN_COLOR, round=True),), pose, friction=_CAN_FRICTION
    )


def _marker(rig: RopeRig, number: int, part: int) -> Mesh:
    """Return a marker's black cells, just above a can's top."""
    image = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50).generateImageMarker(number, 6)
    rows, columns = np.nonzero(image == 0)
    corners = np.column_stack([columns - 3, 2 - rows])[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]
    flat = corners.reshape(-1, 2) * 2 * rig.cans.radius * _MARKER_SHARE / 6
    vertices = np.column_stack([flat, np.full(len(flat), rig.cans.height / 2 + 1e-4)])
    faces = 4 * np.arange(len(rows))[:, None, None] + [(0, 1, 2), (0, 2, 3)]
    return Mesh.solid(vertices, faces.reshape(-1, 3), (0.05, 0.05, 0.05), part)
