"""The link-and-joint model: a chain that slides, without inertia, on a table with friction."""

from ved_dlo_planner.model.dragging import achievable, simulate, turns

__all__ = ["achievable", "simulate", "turns"]
