"""Real PostgreSQL, MySQL and Kafka Connect with Debezium, started through scripts/debezium."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.broker import START_SECONDS, free_ports
from tests.support.serving import until

SCRIPT = Path(__file__).parents[2] / "scripts" / "debezium"
NO_SCHEMAS = {
    f"{part}.converter{name}": value
    for part in ("key", "value")
    for name, value in (
        ("", "org.apache.kafka.connect.json.JsonConverter"),
        (".schemas.enable", False),
    )
}
FLATTENED = {
    "transforms": "flatten",
    "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState",
}


class Databases:
    def __init__(self, folder, broker):
        self.port, self._log, self.broker = free_ports(3), Path(folder) / "debezium.log", broker
        self.connect = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port + 1}", timeout=60, trust_env=False
        )
        self.postgres, self.mysql = Postgres(self, self.port), MySQL(self, self.port + 2)

    def __enter__(self):
        with self._log.open("w") as output:
            self._process = subprocess.Popen(
                [SCRIPT, self.broker.address, str(self.port)],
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
        self.connect.close()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _answers(self):
        assert self._process.poll() is None, self._log.read_text()
        with suppress(httpx.TransportError):
            return self.connect.get("/health").is_success


class _Database:
    def __init__(self, databases, port):
        self._databases, self._port = databases, str(port)

    def run(self, statements):
        return subprocess.check_output(self._client(), input=statements, text=True)

    def rows(self, query):
        """As tuples of text, in which a null is empty."""
        lines = self.run(query).replace("NULL", "").splitlines()
        return [tuple(line.split("\t")) for line in lines]

    def capture(self, schema, partitions=1, **more):
        """Send the changes of a schema's tables to the topics `SCHEMA.SCHEMA.TABLE`."""
        settings = self._settings(schema) | {
            "database.hostname": "127.0.0.1",
            "database.port": self._port,
            "skipped.operations": "none",
            "poll.interval.ms": 50,
            "topic.prefix": schema,
            "topic.creation.default.partitions": partitions,
            "topic.creation.default.replication.factor": 1,
        }
        answer = self._databases.connect.put(f"/connectors/{schema}/config", json=settings | more)
        assert answer.is_success, answer.text


class Postgres(_Database):
    whole_rows = "ALTER TABLE {} REPLICA IDENTITY FULL;"

    def _client(self):
        address = f"postgresql://postgres@127.0.0.1:{self._port}"
        return ["psql", "-qAtX", "-F", "\t", "-v", "ON_ERROR_STOP=1", address]

    def _settings(self, schema):
        return {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.user": "postgres",
            "database.dbname": "postgres",
            "slot.name": schema,
            "publication.name": schema,
            "publication.autocreate.mode": "filtered",
            "schema.include.list": schema,
        }


class MySQL(_Database):
    whole_rows = ""

    def _client(self):
        return ["mysql", "--no-defaults", "-NB", "-uroot", "-h127.0.0.1", "-P", self._port]

    def _settings(self, schema):
        return {
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "database.user": "root",
            "database.password": "",
            "database.server.id": 2 + sum(schema.encode()),
            "database.include.list": schema,
            "include.schema.changes": False,
            "schema.history.internal": "io.debezium.relational.history.MemorySchemaHistory",
        }
