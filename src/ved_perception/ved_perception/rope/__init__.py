"""From a camera's image to a rope's ordered keypoints and the cans' centres."""
