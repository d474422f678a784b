<?xml version="1.0"?>
<package format="3">
  <name>ved_experiments</name>
  <version>0.1.0</version>
  <description>Collecting, evaluating, diagnosing, and the papers' tables.</description>
  <maintainer email="maintainers@users.noreply.ved.example">The ved maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>ved_core</exec_depend>
  <exec_depend>ved_dlo_planner</exec_depend>
  <exec_depend>ved_interfaces</exec_depend>
  <exec_depend>ved_perception</exec_depend>
  <exec_depend>ved_policy</exec_depend>
  <exec_depend>ved_robot</exec_depend>
  <exec_depend>ved_ros</exec_depend>
  <exec_depend>ved_sim</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
