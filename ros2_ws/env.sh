# Enters the workspace that `make setup` built. Source it from bash or zsh.
_ved_workspace=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
. "$_ved_workspace/../.venv/bin/activate"

# ROS 2 from PyPI lives in the virtual environment.
if [ -d "$VIRTUAL_ENV/share/rclpy" ]; then
  export AMENT_PREFIX_PATH="$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$VIRTUAL_ENV"
else
  # Any other `ros2` runs on the system's Python, and the launch files need our libraries.
  PYTHONPATH=$(python -c 'import site; print(site.getsitepackages()[0])')${PYTHONPATH:+:$PYTHONPATH}
  export PYTHONPATH
fi
if [ -f "$_ved_workspace/install/setup.sh" ]; then
  COLCON_CURRENT_PREFIX="$_ved_workspace/install" . "$_ved_workspace/install/setup.sh"
fi

# So that this terminal's tools stay on this machine, as the launch files' nodes do.
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
unset _ved_workspace
