"""Evaluating rope planners, in the model and in PyBullet."""
