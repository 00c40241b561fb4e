#!/usr/bin/env bash
# The robot's route of docs/install.md, in an image that has ROS and the sources in /ws/src.
set -eo pipefail
cd /ws

apt-get update
apt-get install -y --no-install-recommends python3-pip
rosdep update --rosdistro "$ROS_DISTRO"
# RViz belongs on an operator's machine.
rosdep install --from-paths src --ignore-src -y --skip-keys rviz2
rm -rf /var/lib/apt/lists/*

# shellcheck source=/dev/null
source "/opt/ros/$ROS_DISTRO/setup.bash"
colcon build --packages-select tracker_ros

# Any user may run the image, and share memory with that user's processes on the host.
mkdir --mode=1777 /cache
