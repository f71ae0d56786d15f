"""A PLC's and a SCADA system's view of the service."""

import re
import subprocess
from contextlib import contextmanager

from asyncua import sync, ua
from asyncua.crypto import cert_gen, security_policies
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import ExtendedKeyUsageOID, UniformResourceIdentifier

from support.peers import program


def mbpoll(port, first, count=100, table="4", *values):
    options = ["-m", "tcp", "-p", port, "-a", 1, "-t", table, "-0", "-r", first, "-1", "-o", 10]
    command = [program("mbpoll"), *options, *([] if values else ["-c", count]), "127.0.0.1", *values]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def registers(port, first, count=100, table="4"):
    """Signed. mbpoll's table 4 is function 3, and its table 3 is function 4."""
    done = mbpoll(port, first, count, table)
    assert done.returncode == 0, done.stderr
    return [(int(value) + 32768) % 65536 - 32768 for value in re.findall(r"^\[\d+\]:\s+(-?\d+)", done.stdout, re.M)]


def client_certificate(folder, name="scada"):
    key, uri = cert_gen.generate_private_key(), UniformResourceIdentifier("urn:example:scada")
    certificate = cert_gen.generate_self_signed_app_certificate(key, name, {}, [uri], [ExtendedKeyUsageOID.CLIENT_AUTH])
    (folder / f"{name}.pem").write_bytes(cert_gen.dump_private_key_as_pem(key))
    (folder / f"{name}.der").write_bytes(certificate.public_bytes(Encoding.DER))
    return folder / f"{name}.der"


@contextmanager
def opcua_client(port, certificate=None, mode=ua.MessageSecurityMode.SignAndEncrypt):
    with sync.ThreadLoop() as loop:
        client = sync.Client(f"opc.tcp://127.0.0.1:{port}", timeout=30, tloop=loop)
        client.application_uri = "urn:example:scada"
        client.aio_obj.session_timeout = 600_000  # the most that the server grants
        if certificate:
            policy = security_policies.SecurityPolicyBasic256Sha256
            client.set_security(policy, str(certificate), str(certificate.with_suffix(".pem")), mode=mode)
        with client:
            yield client


def opcua_node(client, address):
    return client.get_node(ua.NodeId.from_string(address))


def opcua_values(client, station, *names):
    """In one request."""
    nodes = [opcua_node(client, f"ns=2;s={station}.{name}") for name in names]
    return dict(zip(names, client.read_attributes(nodes), strict=True))
