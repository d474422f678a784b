# From the repository's root: docker build -f docker/Dockerfile --target cpu -t ved:cpu .
FROM ros:jazzy AS system
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/ved

# Only what names dependencies is copied first, so that a change to the code keeps this layer.
COPY src/ved_bringup/package.xml /tmp/packages/ved_bringup/
COPY src/ved_core/package.xml /tmp/packages/ved_core/
COPY src/ved_dlo_planner/package.xml /tmp/packages/ved_dlo_planner/
COPY src/ved_experiments/package.xml /tmp/packages/ved_experiments/
COPY src/ved_interfaces/package.xml /tmp/packages/ved_interfaces/
COPY src/ved_perception/package.xml /tmp/packages/ved_perception/
COPY src/ved_policy/package.xml /tmp/packages/ved_policy/
COPY src/ved_robot/package.xml /tmp/packages/ved_robot/
COPY src/ved_ros/package.xml /tmp/packages/ved_ros/
COPY src/ved_sim/package.xml /tmp/packages/ved_sim/
COPY system-packages.txt /tmp/
# Ubuntu keeps only the latest version of each package, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && xargs -a /tmp/system-packages.txt apt-get install -y --no-install-recommends \
        python3-dev python3-venv \
    && rosdep update --rosdistro jazzy \
    && rosdep install -y --from-paths /tmp/packages --ignore-src \
    && rm -rf /var/lib/apt/lists/* /tmp/packages

COPY . .
ENV PIP_NO_CACHE_DIR=1
ENTRYPOINT ["/opt/ved/docker/enter.sh"]
CMD ["ros2", "launch", "ved_bringup", "rotate_plate.launch.py"]

# PyPI's torch brings CUDA's libraries, so the host needs only its driver and container toolkit.
FROM system AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility
RUN /ros_entrypoint.sh make extras

FROM system AS cpu
RUN PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu /ros_entrypoint.sh make extras
