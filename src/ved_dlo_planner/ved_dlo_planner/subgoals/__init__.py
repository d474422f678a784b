"""Ways to choose a subgoal among the last states of the explored episodes."""
