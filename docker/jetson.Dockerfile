# For a Jetson Orin with JetPack 6.1 or 6.2, whose TensorRT the base image has. Run it with
# --runtime=nvidia, and --shm-size=256m or --ipc=host; see docs/install.md.
FROM nvcr.io/nvidia/l4t-jetpack:r36.4.0

ARG DEBIAN_FRONTEND=noninteractive
ENV ROS_DISTRO=humble LANG=C.UTF-8
ADD https://github.com/ros-infrastructure/ros-apt-source/releases/download/1.3.0/ros2-apt-source_1.3.0.jammy_all.deb /tmp/ros.deb
# ROS's repository keeps only the newest version of each package.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/ros.deb \
    && apt-get update \
    && apt-get install -y --no-install-recommends \
        python3-colcon-common-extensions python3-rosdep ros-humble-ros-base \
    && rosdep init \
    && rm -rf /var/lib/apt/lists/*

COPY . /ws/src/tracker_ros
RUN /ws/src/tracker_ros/docker/build_workspace.sh \
    && pip install --no-cache-dir "cuda-bindings<13" "numpy<2"

ENTRYPOINT ["/ws/src/tracker_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "tracker_ros", "track.launch.py"]
# `ros2 launch` shuts its nodes down in order only on this signal.
STOPSIGNAL SIGINT
