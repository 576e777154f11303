"""A model's public calls, by topic. They check what callers give, and hand the work on."""
