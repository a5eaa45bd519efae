"""What may stand between lassowatch and a server on loopback: a proxy, or a company's own certificates."""

import ipaddress
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from select import select

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@contextmanager
def serving(handle):
    """Calls `handle` with each connection, in a thread of its own. Yields the port."""

    def handler(connection, *_):
        with suppress(OSError):
            handle(connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def _proxy(scheme, answers, port):
    callers = []

    def relay(near):
        callers.append(near.getpeername())
        for answer in answers:
            near.recv(4_096)
            near.sendall(answer)
        with socket.create_connection(("127.0.0.1", port)) as far:
            peers = {near: far, far: near}
            while data := (ready := select(list(peers), [], [])[0][0]).recv(65_536):
                peers[ready].sendall(data)

    with serving(relay) as own_port:
        yield f"{scheme}://127.0.0.1:{own_port}", callers


def socks_proxy(port):
    """Takes every SOCKS5 connection to `port` on this computer. Yields its address and its callers."""
    return _proxy("socks5h", (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)), port)


def tunnel_proxy(port):
    """The same for an HTTP proxy's CONNECT."""
    return _proxy("http", (b"HTTP/1.1 200 Connection established\r\n\r\n",), port)


def private_tls(folder):
    """A server's context for 127.0.0.1, and the file of the authority that signed for it."""
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM

    def certificate(name, own_key, *extensions):
        builder = x509.CertificateBuilder(
            x509.Name.from_rfc4514_string("CN=Test authority"),
            x509.Name.from_rfc4514_string(f"CN={name}"),
            own_key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=1),
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(own_key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(pem)

    signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    (folder / "authority.pem").write_bytes(
        certificate("Test authority", authority_key, x509.BasicConstraints(True, None), signs_certificates)
    )
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    (folder / "server.pem").write_bytes(
        certificate("Test server", key, loopback)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context, folder / "authority.pem"
