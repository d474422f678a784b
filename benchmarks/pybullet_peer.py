"""PyBullet at its quickest for a rope: no arms and no camera, and a point for each gripper."""

import numpy as np
import pybullet

from ved_core.poses import make_pose
from ved_core.rope import RopeAction, RopeState
from ved_core.rope_rig import RopeRig
from ved_sim.physics import Connection, load_body
from ved_sim.rope.world import ChainedRope, RopeWorld, can_body
from ved_sim.shapes import Body, Shape
from ved_sim.world import PHYSICS_RATE, TABLE_COLOR

# At the rig's full speed, the rope slides for this long after it is let go.
_SETTLING_STEPS = 12


class BareRope:
    def __init__(self, rig: RopeRig, start: RopeState) -> None:
        client = self._client = Connection()
        client.setGravity(0, 0, -9.81)
        client.setPhysicsEngineParameter(
            fixedTimeStep=1 / PHYSICS_RATE,
            numSolverIterations=RopeWorld.iterations,
            useSplitImpulse=0,
        )
        table = Body(
            (Shape((4, 4, 0.04), TABLE_COLOR),), make_pose((0, 0, rig.table_height - 0.02))
        )
        for body in (table, *(can_body(rig, centre) for centre in start.cans)):
            load_body(client, body)
        self._rope = ChainedRope(client, rig, start.rope)
        self._speed, self._start = rig.limits.speed, client.saveState()

    def drag(self, action: RopeAction) -> np.ndarray:
        """Return the (K, 2) rope after an action from the start."""
        client, holds = self._client, []
        client.restoreState(self._start)
        client.changeDynamics(
            self._rope.body, -1, activationState=pybullet.ACTIVATION_STATE_WAKE_UP
        )
        keypoints = self._rope.keypoints()
        half = float(np.linalg.norm(keypoints[1] - keypoints[0])) / 2
        for drag in action.values():
            # A keypoint is the far end of the link before it, and the first link is the base, -1.
            link, offset = (drag.keypoint - 2, half) if drag.keypoint else (-1, -half)
            pick = keypoints[drag.keypoint]
            joint = (pybullet.JOINT_POINT2POINT, (0, 0, 0), (offset, 0, 0), pick)
            hold = client.createConstraint(self._rope.body, link, -1, -1, *joint)
            holds.append((hold, pick, np.append(drag.place - drag.pick, 0)))
        longest = max(float(np.linalg.norm(move)) for _, _, move in holds)
        for share in np.linspace(0, 1, int(longest / self._speed * PHYSICS_RATE) + 2)[1:]:
            for hold, pick, move in holds:
                client.changeConstraint(hold, pick + share * move, maxForce=20)
            client.stepSimulation()
        for _ in range(_SETTLING_STEPS):
            client.stepSimulation()
        for hold, _, _ in holds:
            client.removeConstraint(hold)
        return self._rope.keypoints()[:, :2]
