"""The rope cell in PyBullet. It shares no physics with the planner's model."""
