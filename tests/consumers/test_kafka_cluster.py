"""A broker of these tests' own: it goes down, asks for TLS and SASL, and creates no topic."""

import subprocess

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    UserScramCredentialUpsertion,
)

from tests.support.broker import Broker, free_ports
from tests.support.following import following, held, ratings
from tests.support.serving import until
from trustream.stream.events import Rating
from trustream.stream.kafka import client as kafka_client
from trustream.stream.kafka.producer import EventProducer
from trustream.stream.kafka.settings import SASL_MECHANISMS, KafkaSettings

LOGIN = "org.apache.kafka.common.security"
PASSWORD = "made-up-for-this-test"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Self-signed, and used by both ends. The file also holds its key."""
    file = tmp_path_factory.mktemp("tls") / "both.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test -addext"
    file.write_bytes(subprocess.check_output([*command.split(), "subjectAltName=IP:127.0.0.1"]))
    return file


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
        "sasl.enabled.mechanisms=" + ",".join(SASL_MECHANISMS),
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


@pytest.mark.parametrize("mechanism", SASL_MECHANISMS)
def test_sasl_over_tls(cluster, login, tmp_path, mechanism):
    learned = round_trip(cluster, tmp_path, "SASL_SSL", **login, sasl_mechanism=mechanism)
    assert learned == {("a", "x"): 4}


def test_a_wrong_password_is_named_but_not_shown(cluster, login, monkeypatch):
    monkeypatch.setattr(kafka_client, "REQUEST_SECONDS", 3)
    login["password"] = "not-the-password"
    with pytest.raises(OSError, match=r"Authentication failed|the password") as refusal:
        EventProducer(KafkaSettings(cluster.addresses["SASL_SSL"], **login))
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
        EventProducer(KafkaSettings(address, topic, **login)) as producer,
        pytest.raises(PermissionError, match="refused access"),
    ):
        producer.send([Rating("a", "x", 4)])


def test_an_unknown_certificate_is_refused_by_name(cluster, monkeypatch):
    monkeypatch.setattr(kafka_client, "REQUEST_SECONDS", 2)
    with pytest.raises(ConnectionError, match="certificate verify failed"):
        EventProducer(KafkaSettings(cluster.addresses["SSL"], tls=True))


def test_producing_to_a_topic_that_is_not_created_says_what_to_do(cluster, monkeypatch):
    monkeypatch.setattr("trustream.stream.kafka.producer.REQUEST_SECONDS", 2)
    with (
        EventProducer(KafkaSettings(cluster.address, "absent")) as producer,
        pytest.raises(ConnectionError, match=r"has no topic absent.*create it"),
    ):
        producer.send([Rating("a", "x", 4)])


def test_a_broker_that_goes_down_or_is_down_at_the_start_is_awaited(cluster, tmp_path):
    topic = cluster.topic()
    cluster.write(topic, ratings(3))
    with following(tmp_path / "early", cluster.address, topic) as early:
        early.publish([Rating("a", "x", 4)])
        cluster.kill()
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
