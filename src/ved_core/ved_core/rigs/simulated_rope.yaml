# The simulated rope cell. Copy it to describe your own: docs/rope.md explains each key.
version: 1
simulated: true

camera:
  # Over the middle of the table, looking straight down.
  base_from_camera:
    position: [0.0, 0.3, 1.1]
    quaternion_xyzw: [1.0, 0.0, 0.0, 0.0]

# At home, each arm is out of the camera's view of the table. The two are mirror images, so that
# both shoulders stick out to the far side. They stand on risers, so that a shoulder clears a can.
left:
  model: ur3e
  mount:
    position: [-0.3, -0.1, 0.03]
  flange_from_gripper:
    position: [0.0, 0.0, 0.163]
  payload: 0.9
  home: [2.2, -1.6, 1.3, -1.270796, -1.570796, 0.0]

right:
  model: ur3e
  mount:
    position: [0.3, -0.1, 0.03]
  flange_from_gripper:
    position: [0.0, 0.0, 0.163]
  payload: 0.9
  home: [-2.2, -1.541593, -1.3, -1.870796, 1.570796, 0.0]

table_height: 0.0

workspace:
  low: [-0.8, -0.25, 0.0]
  high: [0.8, 0.6, 0.45]

table:
  low: [-0.5, 0.0]
  high: [0.5, 0.6]

rope:
  length: 0.6
  radius: 0.005
  keypoints: 16
  color: [200, 35, 30]

cans:
  count: 2
  radius: 0.033
  height: 0.12

dragging:
  inner_reach: 0.15
  outer_reach: 0.45
  clearance: 0.04
  max_drag: 0.1
  separation: 0.1
  max_actions: 20
