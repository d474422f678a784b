"""Sparse 3D convolution with MinkowskiEngine's conventions, and no compiled extension."""
