"""The way of an event into the tables."""
