"""Offline evaluation: protocols, peers, experiments and their report."""
