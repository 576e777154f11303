"""Bursts: holders of an item who are not independent of each other, and so are not believed."""
