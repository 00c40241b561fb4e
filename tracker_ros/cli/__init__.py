"""The commands of `python -m tracker_ros`, one file each."""
