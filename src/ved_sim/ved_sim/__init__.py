"""PyBullet scenes with a motor-driven arm, an imperfect camera and scripted demonstrators."""
