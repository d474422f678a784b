# docs/install.md says how to use these.
name: ved

x-image: &image
  build: &build
    context: ..
    dockerfile: docker/Dockerfile
    target: cpu
  image: ved:cpu
  init: true
  # Fast DDS passes images through shared memory, and Docker gives only 64 MB of it.
  shm_size: 2gb

x-desktop: &desktop
  <<: *image
  working_dir: /data
  environment:
    - DISPLAY
    - ROS_DOMAIN_ID
    - ROS_HOME=/data/ros
    - XDG_CACHE_HOME=/data/cache
    - NUMBA_CACHE_DIR=/data/cache/numba
  volumes:
    - &data ../runs:/data
    - &display /tmp/.X11-unix:/tmp/.X11-unix:ro

x-lab: &lab
  <<: *desktop
  # A UR arm needs a short way to its driver. The graph still keeps to loopback.
  network_mode: host
  volumes:
    - *data
    - *display
    # The folder and not one device, since a RealSense comes back as a new one after a reset.
    - /dev:/dev
  # USB, and video4linux.
  device_cgroup_rules: ["c 189:* rmw", "c 81:* rmw"]
  # ur_rtde asks for real-time priority where the kernel has it.
  cap_add: [SYS_NICE]
  ulimits:
    rtprio: 99
    memlock: -1

services:
  demo: *desktop

  test:
    <<: *image
    command: [make, test]

  lab:
    <<: *lab
    command: [bash]

  lab-cuda:
    <<: *lab
    command: [bash]
    build:
      <<: *build
      target: cuda
    image: ved:cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
