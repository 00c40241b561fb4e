#!/usr/bin/env bash
set -e
export TRACKER_ROS_CACHE="${TRACKER_ROS_CACHE:-/cache}" ROS_HOME="${ROS_HOME:-/tmp/ros}"
# shellcheck source=/dev/null
source /ws/install/setup.bash
exec "$@"
