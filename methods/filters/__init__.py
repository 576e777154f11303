"""`where`: choosing items by their attributes and tags."""
