PYTHON ?= python3
BIN := .venv/bin
# The tests need this build's KCF and CSRT. OpenCV's wheels share their files, so only one may stay.
OPENCV_WITH_PEERS := opencv-contrib-python-headless

# A sourced ROS installation must not mix with the wheels in .venv.
unexport PYTHONPATH AMENT_PREFIX_PATH RMW_IMPLEMENTATION ROS_DISTRO
# These reach the recipe as variables, so that the shell never reads their text as commands.
override VIDEO := $(value VIDEO)
override BOX := $(value BOX)
export VIDEO BOX TRACKER

.PHONY: demo setup test test-all lint

demo: .venv/demo.stamp
	$(BIN)/python -m tracker_ros demo $${VIDEO:+"--video=$$VIDEO"} $${BOX:+"--box=$$BOX"} $${TRACKER:+"--tracker=$$TRACKER"}

setup: .venv/dev.stamp

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/python -m pytest -n 2

test-all: lint
	$(BIN)/python -m pytest -n 2 -m ""

.venv/demo.stamp: setup.py requirements/demo.txt requirements/ros-jazzy.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip uninstall -qq --yes $(OPENCV_WITH_PEERS)
	$(BIN)/pip install --quiet --use-pep517 -r requirements/demo.txt
	touch $@

.venv/dev.stamp: .venv/demo.stamp requirements/dev.txt
	$(BIN)/pip install --quiet --use-pep517 -r requirements/dev.txt
	$(BIN)/pip uninstall --quiet --yes opencv-python-headless $(OPENCV_WITH_PEERS)
	$(BIN)/pip install --quiet $(OPENCV_WITH_PEERS)
	touch $@
