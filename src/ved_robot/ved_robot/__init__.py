"""Robot models, kinematics, the motion guard and the execution of chunks."""
