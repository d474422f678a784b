<?xml version="1.0"?>
<package format="3">
  <name>ved_sim</name>
  <version>0.1.0</version>
  <description>Simulated tasks, arms and cameras.</description>
  <maintainer email="maintainers@users.noreply.ved.example">The ved maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>ved_core</exec_depend>
  <exec_depend>ved_interfaces</exec_depend>
  <exec_depend>ved_perception</exec_depend>
  <exec_depend>ved_robot</exec_depend>
  <exec_depend>ved_ros</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
