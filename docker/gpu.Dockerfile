# For a PC's GPU, with TensorRT-RTX. Run it with --gpus=all, and --shm-size=256m or --ipc=host;
# see docs/install.md.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

ENV PIP_BREAK_SYSTEM_PACKAGES=1 NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY . /ws/src/tracker_ros
RUN /ws/src/tracker_ros/docker/build_workspace.sh \
    && pip install --no-cache-dir -r /ws/src/tracker_ros/requirements/rtx.txt \
        "onnxruntime>=1.16" "numpy<2"

ENTRYPOINT ["/ws/src/tracker_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "tracker_ros", "track.launch.py"]
# `ros2 launch` shuts its nodes down in order only on this signal.
STOPSIGNAL SIGINT
