"""Named shelves, and experiments between their variants."""
