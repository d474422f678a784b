"""Importers for the checkpoints and data of RISE (Wang, Fang, Fang and Lu, IROS 2024)."""
