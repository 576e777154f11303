"""What stays of a forgotten user: a keyed hash of the id, and when they were forgotten."""

import hashlib
import secrets

Order = tuple[float, int]
"""An event's time and partition."""


class Forgotten:
    """It lets a late, older event about the user be dropped."""

    def __init__(self, key: bytes | None = None) -> None:
        self.key = key or secrets.token_bytes(32)
        self.orders: dict[bytes, Order] = {}
        self.history: list[tuple[bytes, Order]] = []
        """`orders` as a list that only grows, which is how it is stored."""
        self.requests = 0

    def __bool__(self) -> bool:
        return bool(self.orders)

    def when(self, user: str) -> Order | None:
        return self.orders.get(self._digest(user))

    def add(self, user: str, order: Order) -> None:
        self.requests += 1
        self.put(self._digest(user), order)

    def put(self, digest: bytes, order: Order) -> None:
        if digest not in self.orders or order > self.orders[digest]:
            self.orders[digest] = order
            self.history.append((digest, order))

    def _digest(self, user: str) -> bytes:
        return hashlib.blake2b(user.encode(), key=self.key, digest_size=16).digest()
