"""A broker of these tests' own: it goes down, asks for TLS and SASL, and creates no topic."""

import base64
import json
import socket
import ssl
import struct
import subprocess
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    UserScramCredentialUpsertion,
)

from tests.methods.test_tuning import odd_visits
from tests.support.broker import COMPACTED, Broker, as_bytes, free_ports
from tests.support.following import following, held, producing, ratings, settings_for
from tests.support.serving import Rig, until
from trustream import Recommender
from trustream.consumers.kafka.survey import Surveyor
from trustream.stream.events import Rating
from trustream.stream.kafka import client as kafka_client
from trustream.stream.kafka.cluster import MSK_IAM, OAUTH, PASSWORD_MECHANISMS, Cluster

pytestmark = pytest.mark.slow

LOGIN = "org.apache.kafka.common.security"
PASSWORD = "made-up-for-this-test"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Self-signed, and used by both ends. The file also holds its key."""
    file = tmp_path_factory.mktemp("tls") / "both.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test -addext"
    file.write_bytes(subprocess.check_output([*command.split(), "subjectAltName=IP:127.0.0.1"]))
    return file


def signed_nowhere(subject):
    """A token that the broker's validator for tests accepts."""
    claims = {"sub": subject, "iat": int(time.time()) - 5, "exp": int(time.time()) + 3_600}
    parts = (base64.urlsafe_b64encode(as_bytes(part)) for part in ({"alg": "none"}, claims))
    return ".".join(part.decode().rstrip("=") for part in parts) + "."


@pytest.fixture
def token_url():
    """An OAuth server that knows one client, with one scope."""

    class Granting(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
            expected = f"reader:{PASSWORD}", b"grant_type=client_credentials&scope=kafka"
            self.send_response(200 if (login, form) == expected else 401)
            self.end_headers()
            self.wfile.write(as_bytes({"access_token": signed_nowhere("reader"), "expires_in": 60}))

    with ThreadingHTTPServer(("127.0.0.1", 0), Granting) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


@pytest.fixture(scope="module")
def cluster(kafka_tools, certificate, tmp_path_factory):
    port, names = free_ports(4), ["PLAINTEXT", "CONTROLLER", "SSL", "SASL_SSL"]
    addresses = {name: f"127.0.0.1:{port + index}" for index, name in enumerate(names)}
    sasl = "listener.name.sasl_ssl.{}.sasl.jaas.config={}.{}LoginModule required {};".format
    settings = [
        "listeners=" + ",".join(f"{name}://{address}" for name, address in addresses.items()),
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,"
        "PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
        "auto.create.topics.enable=false",
        *(f"ssl.{store}.type=PEM" for store in ("keystore", "truststore")),
        *(f"ssl.{store}.location={certificate}" for store in ("keystore", "truststore")),
        "listener.name.ssl.ssl.client.auth=required",
        "sasl.enabled.mechanisms=" + ",".join([*PASSWORD_MECHANISMS, OAUTH]),
        sasl("oauthbearer", LOGIN, "oauthbearer.OAuthBearer", ""),
        sasl("plain", LOGIN, "plain.Plain", f'user_reader="{PASSWORD}"'),
        *(sasl(f"scram-sha-{bits}", LOGIN, "scram.Scram", "") for bits in (256, 512)),
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found=true",
        "super.users=User:ANONYMOUS",
    ]
    with Broker(tmp_path_factory.mktemp("cluster"), *settings, port=port) as broker:
        broker.addresses = addresses
        for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
            credential = UserScramCredentialUpsertion("reader", mechanism, PASSWORD)
            broker.admin.alter_user_scram_credentials([credential])
        yield broker


@pytest.fixture
def login(certificate):
    return {"ca_file": certificate, "username": "reader", "password": PASSWORD}


def round_trip(cluster, folder, listener, **settings):
    topic = cluster.topic()
    with following(folder, cluster.addresses[listener], topic, **settings) as follower:
        follower.publish([Rating("a", "x", 4)])
        return held(follower.model)


def test_tls_with_a_client_certificate(cluster, certificate, tmp_path):
    files = dict.fromkeys(["ca_file", "cert_file", "key_file"], certificate)
    assert round_trip(cluster, tmp_path, "SSL", **files) == {("a", "x"): 4}


@pytest.mark.parametrize("mechanism", PASSWORD_MECHANISMS)
def test_sasl_over_tls(cluster, login, tmp_path, mechanism):
    learned = round_trip(cluster, tmp_path, "SASL_SSL", **login, sasl_mechanism=mechanism)
    assert learned == {("a", "x"): 4}


def test_an_encrypted_key_takes_its_password_and_never_prompts(cluster, certificate, tmp_path):
    key = tmp_path / "key.pem"
    encrypt = ["openssl", "pkey", "-aes256", "-in", certificate, "-out", key]
    subprocess.run([*encrypt, "-passout", f"pass:{PASSWORD}"], check=True)
    files = {"ca_file": certificate, "cert_file": certificate, "key_file": key}
    for password, message in [(None, "is encrypted"), ("wrong", "the key's password")]:
        with pytest.raises(ValueError, match=message):
            Cluster(cluster.address, **files, key_password=password)
    assert round_trip(cluster, tmp_path / "state", "SSL", **files, key_password=PASSWORD)


def test_oauth_with_a_token_server_or_a_token_file(cluster, login, token_url, tmp_path):
    asking = login | {"sasl_mechanism": OAUTH, "token_url": token_url, "token_scope": "kafka"}
    extension = {"token_extensions": {"logicalCluster": "lkc-1"}}
    assert round_trip(cluster, tmp_path / "asked", "SASL_SSL", **asking, **extension)
    with pytest.raises(PermissionError, match=r"refused access \(401\)"):
        producing(cluster.addresses["SASL_SSL"], "any", **asking | {"password": "wrong"})
    (file := tmp_path / "token").write_text(signed_nowhere("reader") + "\n")
    reading = {"ca_file": login["ca_file"], "sasl_mechanism": OAUTH, "token_file": file}
    assert round_trip(cluster, tmp_path / "read", "SASL_SSL", **reading)


def serve_like_msk(listener, broker_port, logins):
    """Takes one connection's IAM login itself, and passes its other requests to the broker."""
    handshake, authenticate = 17, 36

    def frame(stream):
        return stream.read(*struct.unpack(">i", stream.read(4)))

    client, _ = listener.accept()
    with client, socket.create_connection(("127.0.0.1", broker_port)) as broker:
        requests, answers = client.makefile("rb"), broker.makefile("rb")
        with requests, answers, suppress(struct.error, OSError):
            while request := frame(requests):
                kind, version = struct.unpack(">hh", request[:4])
                if kind == handshake:
                    answer = request[4:8] + struct.pack(">hih", 0, 1, 11) + MSK_IAM.encode()
                elif kind == authenticate:
                    assert version == 2
                    logins.append(
                        json.loads(request[request.index(b'{"v') : request.rindex(b"}") + 1])
                    )
                    answer = request[4:8] + b"\0" + b"\0\0" + b"\0" + b"\3{}" + bytes(8) + b"\0"
                else:
                    broker.sendall(struct.pack(">i", len(request)) + request)
                    answer = frame(answers)
                client.sendall(struct.pack(">i", len(answer)) + answer)


def test_msk_iam_logs_in_over_tls_with_the_aws_credentials(cluster, certificate, monkeypatch):
    made_up = {
        "ACCESS_KEY_ID": "MADEUP",
        "SECRET_ACCESS_KEY": PASSWORD,
        "DEFAULT_REGION": "eu-test-1",
    }
    nothing_else = {"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": "/dev/null"}
    for name, value in (made_up | nothing_else | {"SHARED_CREDENTIALS_FILE": "/dev/null"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    tls, logins = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(certificate)
    with tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as listener:
        threading.Thread(
            target=serve_like_msk, args=(listener, cluster.port, logins), daemon=True
        ).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        msk = Cluster(address, ca_file=certificate, sasl_mechanism=MSK_IAM)
        kafka_client.connect(KafkaAdminClient, msk).close()
    [login] = logins
    assert login["action"] == "kafka-cluster:Connect"
    assert login["x-amz-credential"].startswith("MADEUP/")
    assert login["x-amz-credential"].endswith("/eu-test-1/kafka-cluster/aws4_request")
    assert PASSWORD not in str(login)


def test_a_wrong_password_is_named_but_not_shown(cluster, login, monkeypatch):
    monkeypatch.setattr(kafka_client, "REQUEST_SECONDS", 3)
    login["password"] = "not-the-password"
    with pytest.raises(OSError, match=r"Authentication failed|the password") as refusal:
        producing(cluster.addresses["SASL_SSL"], "any", **login)
    assert "not-the-password" not in str(refusal.value)


def test_a_topic_that_we_may_not_read_or_write_is_named(cluster, login, tmp_path):
    topic, address = cluster.topic(), cluster.addresses["SASL_SSL"]
    only_look = ACLOperation.DESCRIBE, ACLPermissionType.ALLOW
    cluster.admin.create_acls(
        [ACL("User:reader", "*", *only_look, ResourcePattern(ResourceType.TOPIC, topic))]
    )
    with following(tmp_path, address, topic, **login) as follower:
        assert "refused access" in follower.stopped()
        assert topic in follower.failure
    with (
        producing(address, topic, **login) as producer,
        pytest.raises(PermissionError, match=f"needs Write on topic {topic}"),
    ):
        producer.send([Rating("a", "x", 4)])


def allow(cluster, operation, kind, name, user="reader"):
    pattern = ResourcePattern(kind, name)
    cluster.admin.create_acls(
        [ACL(f"User:{user}", "*", operation, ACLPermissionType.ALLOW, pattern)]
    )


def test_a_service_that_may_only_read_keeps_its_fit_to_itself(cluster, login, tmp_path):
    topic, visits = cluster.topic(), odd_visits()
    allow(cluster, ACLOperation.READ, ResourceType.TOPIC, topic)
    cluster.write(topic, visits)
    with Rig(tmp_path, kafka=settings_for(cluster.addresses["SASL_SSL"], topic, **login)) as rig:
        rig.start()
        assert until(rig.service.model.fit_report, "the fit").kept
        assert rig.service.status().ready
    assert cluster.ends(topic) == [len(visits)]
    assert Recommender.load(tmp_path).fit_report().kept


def test_an_account_that_may_only_read_is_told_to_get_write(cluster, login, tmp_path):
    topic = cluster.topic(**COMPACTED)
    allow(cluster, ACLOperation.READ, ResourceType.TOPIC, topic)
    # With a rule on the cluster, the producer is refused before it names a topic.
    allow(cluster, ACLOperation.IDEMPOTENT_WRITE, ResourceType.CLUSTER, "kafka-cluster", "other")
    cluster.write(topic, ratings(1), key=b"any")
    try:
        with following(tmp_path, cluster.addresses["SASL_SSL"], topic, **login) as follower:
            follower.reach(1)
            with pytest.raises(PermissionError, match=f"needs Write on topic {topic}"):
                follower.publish([Rating("a", "x", 4)])
            cluster.write(topic, [None], key=["rating", "u0", "x"])
            assert f"needs Write on topic {topic}" in until(lambda: follower.status().waiting)
            assert len(held(follower.model)) == 1
            allow(cluster, ACLOperation.WRITE, ResourceType.TOPIC, topic)
            assert follower.reach(3) == {}
    finally:
        allow(cluster, ACLOperation.IDEMPOTENT_WRITE, ResourceType.CLUSTER, "kafka-cluster")


def test_posts_beside_a_mapped_topic_get_a_compacted_topic_of_their_own(cluster, tmp_path):
    topic = cluster.topic()
    with following(tmp_path, cluster.address, topic, fields={"user": "userId"}) as follower:
        follower.publish([Rating("a", "x", 4)])
        assert held(follower.model) == {("a", "x"): 4}
    assert cluster.ends(topic) == [0]
    with closing(Surveyor(Cluster(cluster.address), f"trustream.{topic}")) as surveyor:
        assert surveyor.may_be_compacted()


def test_an_unknown_certificate_is_refused_by_name(cluster, monkeypatch):
    monkeypatch.setattr(kafka_client, "REQUEST_SECONDS", 2)
    with pytest.raises(ConnectionError, match="certificate verify failed"):
        producing(cluster.addresses["SSL"], "any", tls=True)


def test_producing_to_a_topic_that_is_not_created_says_what_to_do(cluster, monkeypatch):
    monkeypatch.setattr("trustream.stream.kafka.producer.REQUEST_SECONDS", 2)
    with (
        producing(cluster.address, "absent") as producer,
        pytest.raises(ConnectionError, match=r"has no topic absent.*create it"),
    ):
        producer.send([Rating("a", "x", 4)])


def test_a_broker_that_is_down_is_awaited_and_records_that_it_lost_are_noticed(cluster, tmp_path):
    topic, losing = cluster.topic(), cluster.topic()
    segment = cluster.folder / "data" / f"{losing}-0" / f"{0:020}.log"
    cluster.write(losing, ratings(2))
    surviving = segment.read_bytes()
    cluster.write(losing, ratings(3, "lost"))
    with following(tmp_path / "away", cluster.address, losing) as away:
        away.reach(5)

    cluster.write(topic, ratings(3))
    with following(tmp_path / "early", cluster.address, topic) as early:
        early.publish([Rating("a", "x", 4)])
        cluster.kill()
        segment.write_bytes(surviving)
        with following(tmp_path / "late", cluster.address, topic) as late:
            for follower in (early, late):
                assert cluster.address in until(lambda f=follower: f.status().waiting)
                assert (follower.caught_up, follower.status().lag) == (False, None)
            with pytest.raises(OSError, match=cluster.address):
                early.publish([Rating("b", "x", 4)])
            cluster.start()
            until(lambda: early.caught_up)
            early.publish([Rating("b", "x", 4)])
            assert early.reach(5) == late.reach(5)
            assert len(held(late.model)) == 5

    cluster.write(losing, ratings(8, "in their place"))
    assert cluster.ends(losing) == [10]
    with following(tmp_path / "away", cluster.address, losing) as away:
        assert "Kafka has lost records that this state has read" in away.stopped()
        assert len(held(away.model)) == 5
