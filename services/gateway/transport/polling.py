"""The two halves of long-polling: the frames that wait for a poll, and the packets of a POST.

The library's queue has no bound. It reads only the first piece of a POST, and drops one of over 16 packets.
"""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any

from aiohttp import web
from engineio import packet
from engineio.exceptions import EngineIOError

from services.gateway.transport.websocket import TextWithAttachments
from shared.metrics import count_refusal

POST_SECONDS = 30
SEPARATOR = "\x1e"
ERROR_STATUS = "salas.error_status"
"""A key of `environ`, for a status that says more than the library's 400."""


class PollQueue:
    __slots__ = ("_frames", "_poll", "size")

    def __init__(self) -> None:
        self.size = 0
        """In bytes."""
        self._frames: list[bytes] = []
        self._poll: asyncio.Future[None] | None = None

    def add(self, frames: list[bytes]) -> None:
        self._frames += frames
        self.size += sum(len(part) for frame in frames for part in (frame, *_attachments(frame)))
        self.end_poll()

    def take(self) -> list[bytes]:
        frames, self._frames, self.size = self._frames, [], 0
        return frames

    async def poll(self) -> list[packet.Packet]:
        """Wait for frames. A poll that is ended without any gets a NOOP."""
        if self._poll:
            raise EngineIOError("a second poll")
        if not self._frames:
            self._poll = asyncio.get_running_loop().create_future()
            try:
                await self._poll
            finally:
                self._poll = None
        return list(_as_packets(self.take())) or [packet.Packet(packet.NOOP)]

    def end_poll(self) -> None:
        if self._poll and not self._poll.done():
            self._poll.set_result(None)


async def read_post(environ: dict[str, Any]) -> list[str]:
    """Raises EngineIOError if the body cannot be had whole, since packets have then been lost."""
    try:
        async with asyncio.timeout(POST_SECONDS):
            body: bytes = await environ["aiohttp.request"].read()
        return body.decode(errors="replace").split(SEPARATOR)
    except web.HTTPRequestEntityTooLarge:
        count_refusal("message_size")
        environ[ERROR_STATUS] = "413 Content Too Large"
    except TimeoutError:
        environ[ERROR_STATUS] = "408 Request Timeout"
    except (web.RequestPayloadError, ConnectionError):
        pass
    raise EngineIOError("an unreadable POST")


def _attachments(frame: bytes) -> Sequence[bytes]:
    return frame.attachments if type(frame) is TextWithAttachments else ()


def _as_packets(frames: list[bytes]) -> Iterator[packet.Packet]:
    for frame in frames:
        yield packet.Packet(int(frame[:1]), frame[1:].decode())
        for attachment in _attachments(frame):
            yield packet.Packet(packet.MESSAGE, attachment)
