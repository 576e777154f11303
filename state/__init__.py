"""Ratings, co-rating sums and trust counters; storing and loading them."""
