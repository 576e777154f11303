"""How a table tells a store which of its rows have changed."""

BLOCK = 1024


class Blocks:
    """Rows that are stored `BLOCK` at a time. A store notices added rows by their number."""

    def __init__(self) -> None:
        self.first_block = 0
        """The number under which row 0 is stored. Blocks with lower ones are gone."""
        self.rewritten: set[int] = set()
        """The blocks, counted from row 0, in which a row has changed. A store empties it."""
