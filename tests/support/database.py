"""Real PostgreSQL and Kafka Connect with Debezium, started through scripts/debezium."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.broker import START_SECONDS, free_ports
from tests.support.serving import until

SCRIPT = Path(__file__).parents[2] / "scripts" / "debezium"


class Database:
    def __init__(self, folder, broker):
        self.port, self._log, self._broker = free_ports(2), Path(folder) / "debezium.log", broker
        self._connect = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port + 1}", timeout=60, trust_env=False
        )

    def __enter__(self):
        with self._log.open("w") as output:
            self._process = subprocess.Popen(
                [SCRIPT, self._broker.address, str(self.port)],
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            until(self._answers, "Kafka Connect", START_SECONDS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self._connect.close()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _answers(self):
        assert self._process.poll() is None, self._log.read_text()
        with suppress(httpx.TransportError):
            return self._connect.get("/health").is_success

    def run(self, statements):
        address = f"postgresql://postgres@127.0.0.1:{self.port}"
        command = ["psql", "-qAtX", "-v", "ON_ERROR_STOP=1", address]
        return subprocess.check_output(command, input=statements, text=True)

    def rows(self, table):
        return json.loads(self.run(f"SELECT coalesce(json_agg(t), '[]') FROM {table} t"))

    def capture(self, schema, partitions):
        """Send the changes of a schema's tables to the topics `db.SCHEMA.TABLE`."""
        settings = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": "127.0.0.1",
            "database.port": self.port,
            "database.user": "postgres",
            "database.dbname": "postgres",
            "slot.name": schema,
            "schema.include.list": schema,
            "skipped.operations": "none",
            "topic.prefix": "db",
            "topic.creation.default.partitions": partitions,
            "topic.creation.default.replication.factor": 1,
        }
        self._connect.put(f"/connectors/{schema}/config", json=settings).raise_for_status()
