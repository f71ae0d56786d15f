"""Exit with 0 if the service of the given configuration is healthy."""

import http.client
import ssl
import sys
import tomllib
from pathlib import Path

server = tomllib.loads(Path(sys.argv[1]).read_text("utf-8-sig")).get("server", {})
host, port = server.get("host", "127.0.0.1"), server.get("port", 8000)
host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
if "tls_certificate" in server:
    unverified = ssl.SSLContext(
        ssl.PROTOCOL_TLS_CLIENT
    )  # the certificate is for the plant's name, and no secret is sent
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection(host, port, timeout=4, context=unverified)
else:
    connection = http.client.HTTPConnection(host, port, timeout=4)
connection.request("GET", "/healthz")
answer = connection.getresponse()
print(answer.read().decode())
sys.exit(answer.status != 200)
