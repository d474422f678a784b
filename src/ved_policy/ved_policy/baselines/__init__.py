"""Compact BC-RNN, Diffusion Policy and ACT. Each sees colour images, and no proprioception."""
