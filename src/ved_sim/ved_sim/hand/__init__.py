"""A person's hand, which demonstrates a task in front of the simulated camera."""
