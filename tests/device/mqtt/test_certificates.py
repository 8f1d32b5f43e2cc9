"""The manual's own commands make certificates that a trap and Mosquitto accept."""

import re
import shutil
import ssl
import subprocess

import pytest

from support import ROOT
from support.broker import program

MANUAL = (ROOT / "docs/install.md").read_text().partition("### Certificates")[2]
AUTHORITY, BROKER, CLIENT, REPAIR = re.findall(r"```sh\n(openssl .*?)```", MANUAL, re.S)
# An authority and a broker's certificate as most guides make them.
USUAL = """
openssl req -x509 -extensions v3_ca -newkey rsa:2048 -noenc -subj /CN=Own -out ca.pem -keyout ca.key
openssl req -newkey rsa:2048 -noenc -subj /CN=broker -keyout broker.key |
    openssl x509 -req -CA ca.pem -CAkey ca.key -extfile <(echo subjectAltName=IP:127.0.0.1) \\
    -out broker.pem
"""


@pytest.fixture(autouse=True)
def as_strict_as_python_3_13(monkeypatch):
    create = ssl.create_default_context

    def create_strict(*arguments, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


@pytest.fixture
def shell(tmp_path):
    program("openssl")

    def run(*blocks):
        script = "".join(blocks).replace("broker.example", "localhost")
        script = script.replace("192.0.2.10", "127.0.0.1")
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=tmp_path, check=True)

    return run


@pytest.fixture
def serve(broker, tmp_path):
    """Start the broker with the shipped config, and with the certificates as they now are."""
    passwords = tmp_path / "trapline.passwords"
    passwords.write_text("bay-1:s3cr\n")
    subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)
    shutil.copy(ROOT / "systemd/mosquitto/trapline.acl", tmp_path)
    (tmp_path / "certs").symlink_to(tmp_path)

    def start(*more):
        text = "\n".join([(ROOT / "systemd/mosquitto/trapline.conf").read_text(), *more])
        text = text.replace("listener 8883", f"persistence_location {tmp_path}/")
        broker.stop()
        broker.start(text.replace("/etc/mosquitto", str(tmp_path)))

    return start


@pytest.fixture
def check(trapline, broker, tmp_path):
    """Return the broker's line of `trapline check`."""
    (tmp_path / "password").write_text("s3cr")

    def run(*settings, host="127.0.0.1", ca_file="ca.pem"):
        lines = ["trap_id = 'bay-1'", "state = 's'", "[mqtt]", "password_file = 'password'"]
        lines += [f"broker = 'mqtts://{host}:{broker.port}'", f"ca_file = '{ca_file}'", *settings]
        (tmp_path / "trap.toml").write_text("\n".join(lines))
        said = trapline("check", "--config", tmp_path / "trap.toml").out
        return re.search(r"^\w+ +broker .*", said, re.M)[0]

    return run


def test_a_trap_reaches_the_broker_by_its_name_and_by_its_address(shell, serve, check):
    shell(AUTHORITY, BROKER)
    serve()
    assert check(host="localhost").startswith("PASS")
    assert check(host="127.0.0.1").startswith("PASS")


def test_a_broker_that_asks_for_a_certificate_takes_only_a_trap_with_one(shell, serve, check):
    shell(AUTHORITY, BROKER, CLIENT)
    serve(*re.findall(r"`((?:cafile|require_certificate) \S+)`", MANUAL))
    assert check().startswith("FAIL")
    assert check("cert_file = 'bay-1.pem'", "key_file = 'bay-1.key'").startswith("PASS")


def test_a_refused_authority_is_repaired_and_older_traps_keep_their_copy(
    shell, serve, check, tmp_path, monkeypatch
):
    shell(USUAL)
    serve()
    assert "CA cert does not include key usage extension" in check()
    shutil.copy(tmp_path / "ca.pem", tmp_path / "old.pem")
    shell(REPAIR)
    assert check().startswith("PASS")
    shell(BROKER)
    serve()
    assert check().startswith("PASS")

    def create_lenient(cafile):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cafile)
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_lenient)
    assert check(ca_file="old.pem").startswith("PASS")
