<?xml version="1.0"?>
<package format="3">
  <name>ved_core</name>
  <version>0.1.0</version>
  <description>Poses, frames, chunks, the rig and the file formats.</description>
  <maintainer email="maintainers@users.noreply.ved.example">The ved maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-joblib</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
