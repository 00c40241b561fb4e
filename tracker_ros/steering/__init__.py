"""From boxes to what a robot steers by, and from that to its commands. No ROS."""
