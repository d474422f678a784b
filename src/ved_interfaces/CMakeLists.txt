cmake_minimum_required(VERSION 3.16)
project(ved_interfaces)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/MoveArm.action
  action/RunEpisode.action
  action/RunRope.action
  msg/ActionChunk.msg
  msg/ArmStatus.msg
  msg/DriverCommand.msg
  msg/DriverState.msg
  msg/RopeDecision.msg
  msg/RopeDrag.msg
  msg/RopeState.msg
  msg/TaskStatus.msg
  srv/InjectFault.srv
  srv/PlanSubgoal.srv
  srv/ResetScene.srv
  srv/StartRecording.srv
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
