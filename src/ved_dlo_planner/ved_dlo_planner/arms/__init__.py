"""From a planner's drags to the motion of two arms."""
