# For any CPU. Run it with --shm-size=256m or --ipc=host; see docs/install.md.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

ENV PIP_BREAK_SYSTEM_PACKAGES=1
COPY . /ws/src/tracker_ros
RUN /ws/src/tracker_ros/docker/build_workspace.sh \
    && pip install --no-cache-dir "onnxruntime>=1.16" "numpy<2"

ENTRYPOINT ["/ws/src/tracker_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "tracker_ros", "track.launch.py"]
# `ros2 launch` shuts its nodes down in order only on this signal.
STOPSIGNAL SIGINT
