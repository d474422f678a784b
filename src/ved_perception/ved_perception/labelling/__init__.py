"""From RGB-D recordings of a bare hand to episodes that a policy can learn from."""
