"""Lists of items: personal, similar and trending."""
