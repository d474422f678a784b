"""Our planner: retrieval proposes subgoals, and rollouts in the model choose and refine drags."""
