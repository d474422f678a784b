#!/usr/bin/env bash
# Runs a command in the image's workspace.
set -e
# shellcheck source=/dev/null
. "/opt/ros/$ROS_DISTRO/setup.bash"
# shellcheck source=/dev/null
. /opt/ved/ros2_ws/env.sh
exec "$@"
