"""What every other package shares: poses, frames, chunks, the rig and the file formats."""

__version__ = "0.1.0"
