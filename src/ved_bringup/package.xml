<?xml version="1.0"?>
<package format="3">
  <name>ved_bringup</name>
  <version>0.1.0</version>
  <description>Launch files and the ved command.</description>
  <maintainer email="maintainers@users.noreply.ved.example">The ved maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>ved_core</exec_depend>
  <exec_depend>ved_dlo_planner</exec_depend>
  <exec_depend>ved_experiments</exec_depend>
  <exec_depend>ved_perception</exec_depend>
  <exec_depend>ved_policy</exec_depend>
  <exec_depend>ved_robot</exec_depend>
  <exec_depend>ved_ros</exec_depend>
  <exec_depend>ved_sim</exec_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>launch_testing</test_depend>
  <test_depend>python3-psutil</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
