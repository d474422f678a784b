"""Masks from SAM2, through transformers."""
