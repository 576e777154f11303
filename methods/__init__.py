"""Predictions and rankings read from the state."""
