"""Trains the networks of a planner file. Only this subpackage imports torch."""
