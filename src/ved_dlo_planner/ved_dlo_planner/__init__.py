"""The rope model, exploration, subgoal planners, controllers, and dragging with two arms."""
