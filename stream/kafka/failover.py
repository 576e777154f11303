"""kafka-python's network client, made to leave a broker as soon as the cluster has.

A frozen broker closes no connection. The library waits out a timeout on each request to it, and
may ask that same broker who leads now. This uses its internals, which is why its version is held.
"""

from collections import deque
from typing import Any

from kafka import errors
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector

PROBE_SECONDS = 1.0
# Enough that one answers, and few enough not to connect to all of a large cluster.
PROBED_BROKERS = 3
BOOTSTRAP_TURN_SECONDS = 3.0


class FailoverClient(KafkaNetClient):  # type: ignore[misc]
    def __init__(self, **settings: Any) -> None:
        net = NetworkSelector(**settings)
        super().__init__(net, _Connections(net, **settings))


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    def __init__(self, net: Any, **settings: Any) -> None:
        super().__init__(net, **settings)
        self._unanswered: set[int] = set()
        self._turns = deque(self.cluster.bootstrap_brokers())
        self.cluster.bootstrap_brokers = self._next_to_bootstrap_from
        self.cluster.add_listener(self._leave_fenced_brokers)
        net.call_later(PROBE_SECONDS, self._probe)

    def _next_to_bootstrap_from(self) -> list[Any]:
        """Each in turn: by chance the library would come back to the one that did not answer."""
        self._turns.rotate()
        return [self._turns[0]]

    def get_connection(self, node_id: Any, timeout_ms: Any = None, **options: Any) -> Any:
        if timeout_ms is not None and len(self._turns) > 1:
            # The library gives the first server all the time that there is.
            timeout_ms = min(timeout_ms, BOOTSTRAP_TURN_SECONDS * 1000)
        return super().get_connection(node_id, timeout_ms, **options)

    def _probe(self) -> None:
        """Refresh the leaders and partitions from a broker that owes no answer."""
        if self.closed:
            return
        self._net.call_later(PROBE_SECONDS, self._probe)
        known = sorted(broker.node_id for broker in self.cluster.brokers())[:PROBED_BROKERS]
        free = [node for node in known if node not in self._unanswered and self._is_usable(node)]
        if not free:
            return
        node, topics = min(free, key=self._requests_waiting), set(self.cluster._topics)

        def update(metadata: Any) -> None:
            if topics == self.cluster._topics:
                self.cluster.update_metadata(metadata)

        self._unanswered.add(node)
        answer = self.send(self.cluster.metadata_request(), node)
        answer.add_callback(update).add_both(lambda _: self._unanswered.discard(node))

    def _is_usable(self, node: int) -> bool:
        return not self.connection_delay(node) and not self.auth_failure(node)

    def _requests_waiting(self, node: int) -> float:
        connection = self._conns.get(node)
        is_open = connection is not None and connection.connected
        return len(connection.in_flight_requests) if is_open else float("inf")

    def _leave_fenced_brokers(self, cluster: Any) -> None:
        """Failing their requests makes the library send them to the new leaders."""
        members = {broker.node_id for broker in cluster.brokers()}
        for node, connection in list(self._conns.items()):
            if node not in members and not cluster.is_bootstrap(node):
                connection.close(errors.KafkaConnectionError(f"broker {node} left the cluster"))
