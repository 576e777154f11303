"""From a record's bytes to a mapping, and from a mapping to events."""
