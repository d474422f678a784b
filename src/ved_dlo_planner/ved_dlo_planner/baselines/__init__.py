"""The paper's comparisons that learn to act, where the others choose a subgoal."""
