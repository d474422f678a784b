"""The VED paper's tables, made in simulation one cell at a time."""
