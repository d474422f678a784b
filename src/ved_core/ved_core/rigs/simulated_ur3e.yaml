# The simulated cell with a UR3e. Its gripper starts where the UR5e's does.
version: 1
simulated: true

camera:
  # 0.8 m from the middle of the scene, opposite the robot, looking 50 degrees down.
  base_from_camera:
    position: [1.01423, 0.0, 0.612836]
    quaternion_xyzw: [0.664463, 0.664463, -0.241845, -0.241845]

arm:
  model: ur3e
  # Its reach is shorter, so it stands 15 cm nearer to the same scenes.
  mount:
    position: [0.15, 0.0, 0.0]
  gripper: robotiq_2f_85
  flange_from_gripper:
    # A quarter turn on the flange leaves the last wrist as much travel each way.
    position: [0.0, 0.0, 0.163]
    quaternion_xyzw: [0.0, 0.0, 0.707107, 0.707107]
  payload: 0.9
  home: [-0.6739, -2.0946, 1.7483, -1.2246, -1.5708, -0.6739]

table_height: 0.0

workspace:
  low: [0.15, -0.4, 0.0]
  high: [0.8, 0.4, 0.45]

limits:
  speed: 0.25
  angular_speed: 1.6
  joint_speed: 2.0
  force: 80.0
  chunk_age: 1.0
