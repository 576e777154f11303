"""Predictions from trust between users."""
