"""Predictions from item details."""
