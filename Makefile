SHELL := bash
EXTRAS ?= all
ENTER := . ros2_ws/env.sh &&
INSTALLED := .venv/installed
BUILT := ros2_ws/install/built
SIDE_BY_SIDE := --numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder
WITH_DEADLINES = $(shell grep -l mark.realtime src/*/test/*.py)
# An idle thread that spins would take a core from the test beside it.
NO_SPINNING := OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive
CMAKE_ARGS := -DBUILD_TESTING=OFF -DPython3_EXECUTABLE="$(CURDIR)/.venv/bin/python"

ifdef ROS_DISTRO
  PYTHON ?= /usr/bin/python3
  VENV_ARGS := --system-site-packages
else
  PYTHON ?= $(shell command -v python$(file <.python-version) || echo python3)
  ROS_PACKAGES := -r ros2_ws/pypi/requirements.txt
  ROS_SOURCES := pypi
  CMAKE_ARGS += -DCMAKE_PROJECT_INCLUDE="$(CURDIR)/ros2_ws/pypi/forget_build_folders.cmake"
endif

# pip compiles ur-analytic-ik, which would otherwise clone Eigen from GitLab.
ifneq ($(wildcard /usr/include/eigen3),)
  export SKBUILD_CMAKE_DEFINE ?= EIGEN_ROOT=/usr/include/eigen3
endif

.PHONY: setup extras demo test lint clean

setup: $(BUILT)

extras: setup
	.venv/bin/python -m pip install --quiet -c constraints.txt -e '.[$(EXTRAS)]'

demo: setup
	$(ENTER) ved launch rotate_plate record:=runs

test: setup
	$(ENTER) $(NO_SPINNING) python -m pytest -m 'not realtime' $(SIDE_BY_SIDE)
	$(ENTER) $(NO_SPINNING) python -m pytest -m realtime $(WITH_DEADLINES)

lint: setup
	$(ENTER) ruff check . && ruff format --check . && mypy && lint-imports

clean:
	rm -rf .venv ros2_ws/build ros2_ws/install ros2_ws/log

$(INSTALLED): .python-version pyproject.toml constraints.txt ros2_ws/pypi/requirements.txt
	test -x .venv/bin/pip || $(PYTHON) -m venv $(VENV_ARGS) .venv
	.venv/bin/python -m pip install --quiet --upgrade pip
	.venv/bin/python -m pip install -c constraints.txt -e '.[dev]' $(ROS_PACKAGES)
	touch $@

$(BUILT): $(INSTALLED) $(wildcard src/*/package.xml src/*/setup.* src/ved_interfaces/CMakeLists.txt src/ved_interfaces/*/*)
	$(ENTER) cd ros2_ws && python -m colcon build --symlink-install \
		--base-paths src $(ROS_SOURCES) --cmake-args $(CMAKE_ARGS)
	.venv/bin/python -m compileall -q src
	@echo "Compiling the kernels, with an episode of each kind"
	$(ENTER) ved eval rotate_plate --episodes 1 & \
	$(ENTER) ved rope eval --world pybullet --episodes 1 && wait $$!
	touch $@
