"""The default prediction."""
