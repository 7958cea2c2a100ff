"""The direct stream from a rooms worker to a gateway, which spares each message its trip through RabbitMQ.

The worker listens, and invites a gateway over the bus. Every frame is a length and that many bytes.

    gateway   its proof and its id
    worker    its proof; then envelopes, exactly as on the bus; at last a goodbye, if it can

Each end also sends an empty frame at every heartbeat, and hangs up on a second of silence. Nothing is kept or
sent again here. When a stream breaks, the gateway resends its commands, and fetches its rooms' logs.

A proof shows that its sender knows the invitation's secret, so the stream trusts whom the bus trusts. It is
encrypted if the bus is, with a certificate that only the invitation vouches for.
"""

import asyncio
import hmac
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Literal, cast

from shared.messages import MESSAGE_BYTES
from shared.ticks import until_next
from shared.timing import HEARTBEAT_MS, HEARTBEAT_SECONDS, RESEND_MS

LENGTH_BYTES = 4
PROOF_BYTES = 32
HELLO_BYTES = 128
"""The longest frame that is read from anyone who has yet to prove who they are."""
MAX_UNSENT_BYTES = 16 * MESSAGE_BYTES
GOODBYE = b"bye"
SILENT_TICKS = RESEND_MS // HEARTBEAT_MS
"""Silence is counted in ticks, so that this process's own pauses are not held against the other."""


def proof(secret: bytes, role: Literal["gateway", "worker"], gateway: str) -> bytes:
    return hmac.digest(secret, f"{role} {gateway}".encode(), "sha256")


class Stream(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.is_proven = self.timed_out = self.said_goodbye = False
        self._silent_ticks = 0
        self._buffer = bytearray()

    def check_proof(self, frame: bytes) -> bool:
        raise NotImplementedError

    def frame_received(self, frame: bytes) -> None:
        """One that follows the proof, and is not empty."""

    def send_frame(self, frame: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(len(frame).to_bytes(LENGTH_BYTES) + frame)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._schedule_tick()

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= LENGTH_BYTES and not self.transport.is_closing():
            length = int.from_bytes(buffer[:LENGTH_BYTES])
            if length > HELLO_BYTES and not self.is_proven:
                return self.transport.abort()
            if len(buffer) < (end := LENGTH_BYTES + length):
                break
            frame = bytes(buffer[LENGTH_BYTES:end])
            del buffer[:end]
            if not self.is_proven and not self.check_proof(frame):
                return self.transport.abort()
            if self.is_proven and frame:
                self.frame_received(frame)
            self.is_proven = True
        if self.is_proven:
            self._silent_ticks = 0
        return None

    def _tick(self) -> None:
        if self.transport.is_closing():
            return
        self._silent_ticks += 1
        if self._silent_ticks > SILENT_TICKS or self.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self.timed_out = True
            self.transport.abort()
        elif self.is_proven:
            self.send_frame(b"")
        self._schedule_tick()

    def _schedule_tick(self) -> None:
        asyncio.get_running_loop().call_later(until_next(HEARTBEAT_SECONDS), self._tick)


def new_server_tls() -> tuple[ssl.SSLContext, bytes]:
    """A context with a key of its own, and the certificate by which a gateway knows it."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=salas rooms")
    valid = now - timedelta(days=1), now + timedelta(days=3650)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *valid)
    certificate = builder.sign(key, hashes.SHA256())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    key_text = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    with _as_path(certificate.public_bytes(Encoding.PEM)) as certificate_path, _as_path(key_text) as key_path:
        context.load_cert_chain(certificate_path, key_path)
    return context, certificate.public_bytes(Encoding.DER)


def client_tls(certificate: bytes) -> ssl.SSLContext:
    """Trusts this one certificate, under any name."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(cadata=certificate)
    return context


@contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """The ssl module reads a key only from a path, and a container may have nowhere to write a file."""
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    try:
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
