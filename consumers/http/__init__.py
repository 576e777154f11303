"""The HTTP interface of a running service, and its page."""
