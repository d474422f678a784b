"""From RGB-D frames to the clouds that policies see."""
