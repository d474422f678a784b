"""The `ved rope` commands."""
