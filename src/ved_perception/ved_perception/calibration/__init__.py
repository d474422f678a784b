"""Finds where the camera is, from a board that the arm holds."""
