"""Keeping a state in a folder: `store` has `database` write the `blocks` that have changed."""
