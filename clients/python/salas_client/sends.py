"""A room's sends and emits, in one order. Each is repeated until it is answered, and takes effect once.

The server keeps only a client's last answer. So nothing follows a send until that has come. An emit needs
none of its own: what follows it goes at once and names it as `after`, and an answer covers all before it.
"""

import asyncio
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from secrets import token_hex
from typing import Any, Protocol

from salas_client import changes
from salas_client.errors import Dropped, Interrupted, Refusal
from salas_client.link import Json
from salas_client.listeners import spawn

REPEAT_SECONDS = 1
MAX_UNDER_WAY = 256
"""Well within the burst that a gateway allows."""
MAX_PAYLOAD_BYTES = 1 << 20
"""No server takes more. A much larger frame would close the connection, as often as it was repeated."""


class Way(Protocol):
    async def when_ready(self) -> None: ...

    async def request(self, event: str, payload: object = None) -> Any: ...


@dataclass(eq=False)
class Entry:
    number: int
    fields: dict[str, object]
    is_emit: bool
    answer: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    round: object = None
    """The one in which it was last sent."""


class Sends:
    def __init__(self, room: str, way: Way) -> None:
        self._client = token_hex(6)
        self._room = room
        self._way = way
        self._last_number = 0
        self._queue: deque[Entry] = deque()
        self._round: object = object()
        """In each, all are sent once, in order. A copy that fails ends it, and it is None until the next."""
        self._ended: str | None = None

    @property
    def has_emits(self) -> bool:
        return any(entry.is_emit for entry in self._queue)

    def add(
        self, event: str, payload: object, expect: Mapping[str, object] | None, *, is_emit: bool
    ) -> asyncio.Future[Any]:
        """Raises at once for a payload that JSON cannot hold. To cancel what it returns stops nothing."""
        # A copy, since the caller may change the payload before it is sent or repeated.
        fields = {"event": event, "payload": changes.copy(payload)}
        if expect:
            fields["expect"] = changes.copy(dict(expect))
        size = len(Json.dumps(fields, allow_nan=False, default=_stand_in_for_bytes).encode())
        self._last_number += 1
        entry = Entry(self._last_number, fields, is_emit)
        if self._ended:
            entry.answer.set_exception(Interrupted(self._ended))
        elif size > MAX_PAYLOAD_BYTES:
            entry.answer.set_exception(Refusal("message_size", "The message is too large"))
        else:
            self._queue.append(entry)
            self._advance()
        return asyncio.shield(entry.answer)

    async def when_settled(self) -> None:
        while self._queue:
            await asyncio.wait([self._queue[-1].answer])

    def on_answer(self, answer: dict[str, Any]) -> None:
        while answer["client"] == self._client and self._queue and self._queue[0].number <= answer["number"]:
            entry, refusal = self._queue[0], answer.get("refusal")
            is_refused = refusal and entry.number == answer["number"]
            self._settle(entry, Refusal(**answer["refusal"]) if is_refused else None, answer.get("value"))
        self._advance()

    def end(self, reason: str) -> None:
        self._ended = reason
        while self._queue:
            self._settle(self._queue[0], Interrupted(reason))

    def _settle(self, entry: Entry, error: Exception | None, value: object = None) -> None:
        if entry.answer.done():
            return
        self._queue.remove(entry)
        if error:
            entry.answer.set_exception(error)
        else:
            entry.answer.set_result(value)

    def _advance(self) -> None:
        for entry in islice(self._queue, MAX_UNDER_WAY if self._round else 0):
            if entry.round is not self._round:
                entry.round = self._round
                spawn(self._send_copy(entry, self._round))
            if not entry.is_emit:
                break

    async def _send_copy(self, entry: Entry, round: object) -> None:
        try:
            await self._way.when_ready()
            if entry.answer.done() or round is not self._round:
                return
            send = {"client": self._client, "number": entry.number, "room": self._room, **entry.fields}
            if place := self._queue.index(entry):
                send["after"] = self._queue[place - 1].number
            await self._way.request("salas:send", send)
        except (Dropped, Refusal, Interrupted) as error:
            # A copy that finds the connection in another room does not mean that no earlier one took effect.
            is_passing = isinstance(error, Refusal) and (error.is_temporary or error.code == "no_seat")
            self._start_over(round, REPEAT_SECONDS if is_passing else 0)
            if not is_passing and not isinstance(error, Dropped):
                self._settle(entry, error)
                self._advance()
            return
        # The answer comes with the callback, unless Redis has lost it or the seat is ending.
        if not entry.answer.done():
            await asyncio.wait([entry.answer], timeout=REPEAT_SECONDS)
        if not entry.answer.done():
            self._start_over(round, 0)

    def _start_over(self, round: object, pause: float) -> None:
        if round is self._round:
            self._round = None
            asyncio.get_running_loop().call_later(pause, self._begin_round)

    def _begin_round(self) -> None:
        self._round = object()
        self._advance()


def _stand_in_for_bytes(value: object) -> str:
    if isinstance(value, bytes | bytearray):
        return " " * len(value)
    raise TypeError(f"a payload holds only JSON's types and bytes, and not {type(value).__name__}")
