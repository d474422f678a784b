# The simulated cell, after its camera has been moved and calibrated again.
version: 1
simulated: true

camera:
  # 5 cm from where it was: 4 cm to the side and 3 cm up.
  base_from_camera:
    position: [1.01423, 0.04, 0.642836]
    quaternion_xyzw: [0.664463, 0.664463, -0.241845, -0.241845]

arm:
  model: ur5e
  gripper: robotiq_2f_85
  flange_from_gripper:
    # A quarter turn on the flange leaves the last wrist as much travel each way.
    position: [0.0, 0.0, 0.163]
    quaternion_xyzw: [0.0, 0.0, 0.707107, 0.707107]
  payload: 0.9
  home: [-0.3793, -1.9017, 2.2176, -1.8867, -1.5708, -0.3793]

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
