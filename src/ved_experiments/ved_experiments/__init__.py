"""Joins the methods to the simulator: collecting, evaluating and filming."""
