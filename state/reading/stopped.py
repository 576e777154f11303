"""The error with which a query gives up between two whole steps."""


class QueryStoppedError(TimeoutError):
    """A query passed its deadline, or whoever asked has gone."""
