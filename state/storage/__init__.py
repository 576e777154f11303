"""Keeping a state in a folder."""
