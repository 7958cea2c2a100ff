"""Keeps a connection to some gateway. It knows nothing of rooms."""

import asyncio
import contextlib
import itertools
import random
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol

import aiohttp

from salas_client.errors import Dropped, Interrupted, Refusal
from salas_client.identity import Owner, owner_of
from salas_client.link import Handlers, Link
from salas_client.listeners import Listeners, spawn

Status = Literal[
    "connecting", "online", "waiting", "stalled", "reconnecting", "refused", "displaced", "closed"
]

WAITING_SECONDS = 3
SHORTEST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 2
HANDSHAKE_SECONDS = 20
"""A gateway may take 15 s to recover a seat, and meanwhile says nothing."""
ABANDONED_SECONDS = 60
"""How long a request on an abandoned connection is thought able to take effect."""
QUIET_SHARE = 0.4
CLOCK_SAMPLES = 8
TAKE_NO_SEAT = ("salas:time", "salas:send", "salas:view", "salas:rooms", "salas:balances", "salas:decline")


class Options(NamedTuple):
    urls: Sequence[str]
    namespace: str
    silence: float
    http: aiohttp.ClientSession | None


class Hooks(Protocol):
    async def auth(self, refresh: bool) -> dict[str, object] | None:
        """What an attempt presents. With None, it fails."""

    def set_owner(self, owner: Owner) -> None:
        """The server has accepted these credentials, or refused them for good."""

    async def attach(self, recovered: bool) -> None:
        """Runs on each new connection, and is cancelled with it."""

    def on_event(self, event: str, payload: Any) -> None: ...

    def on_disconnect(self) -> None: ...


@dataclass
class Attempt:
    link: Link | None = None
    owner: Owner | None = None
    is_connected: bool = False
    is_recovering: bool = False
    heard_at: float = 0
    tasks: list[asyncio.Future[None]] = field(default_factory=list)
    requests: dict[asyncio.Future[Any], tuple[str, float]] = field(default_factory=dict)
    """Each with its event, and when it was sent."""


class Connection:
    def __init__(self, options: Options, hooks: Hooks) -> None:
        self.status: Status = "connecting"
        self.refusal: Refusal | None = None
        self.owner: Owner | None = None
        self.recovery: dict[str, str] = {}
        """The `pid` and the `offset`, with which the next connection is sent what this one has missed."""
        self.status_listeners = Listeners[[Status]]()
        self._options = options
        self._hooks = hooks
        self._urls = itertools.cycle(options.urls)
        self._attempt: Attempt | None = None
        self._failures = 0
        self._needs_new_token = False
        self._abandoned: list[float] = []
        """When each attempt was given up that may yet take the seat, once a frozen gateway reads it."""
        self._closing: set[asyncio.Future[None]] = set()
        self._clock: deque[tuple[float, float]] = deque(maxlen=CLOCK_SAMPLES)
        """Round trips, each with how far it found the server's clock ahead of the monotonic one."""

    @property
    def is_stopped(self) -> bool:
        return self._attempt is None

    @property
    def is_connected(self) -> bool:
        return bool(self._attempt and self._attempt.is_connected)

    @property
    def has_abandoned(self) -> bool:
        """Whether a connection that has taken the seat may be one of this client's own."""
        self._abandoned = [at for at in self._abandoned if time.monotonic() - at < ABANDONED_SECONDS]
        return bool(self._abandoned)

    def require_running(self) -> None:
        if self.is_stopped:
            raise self.refusal or Interrupted(self.status)

    def now(self) -> float:
        return time.monotonic() + min(self._clock)[1] if self._clock else time.time()

    def retry_after_abandoned(self) -> None:
        del self._abandoned[0]
        self._retry("reconnecting")

    def change_owner(self, owner: Owner) -> None:
        self.owner, self.recovery, self._abandoned = owner, {}, []

    def start(self) -> None:
        self.refusal, self._failures, self._needs_new_token = None, 0, False
        self._replace_attempt(0, "connecting")

    def stop(self, status: Status, refusal: Refusal | None = None) -> None:
        self.refusal = refusal
        self._replace_attempt(None, status)

    async def wait_closed(self) -> None:
        if self._closing:
            await asyncio.wait(self._closing)

    # Requests

    def tell(self, event: str) -> None:
        if self._attempt and self._attempt.link and self._attempt.is_connected:
            spawn(self._attempt.link.tell(event, None))

    async def request(self, event: str, payload: object = None) -> Any:
        """Returns the callback's value. Raises a `Refusal`, or `Dropped`."""
        if not ((attempt := self._attempt) and attempt.link and attempt.is_connected):
            raise Dropped
        answer: asyncio.Future[Any] = asyncio.Future()
        attempt.requests[answer] = event, time.monotonic()
        try:
            await attempt.link.tell(event, payload, partial(self._settle, attempt, answer))
        except Exception:
            del attempt.requests[answer]
            raise
        match value := await answer:
            case {"success": False, "code": str(code), "message": message}:
                raise Refusal(code, message)
        return value

    def give_up(self, *events: str) -> None:
        """Stop waiting for the callbacks of these events."""
        if attempt := self._attempt:
            for answer in [answer for answer, (event, _) in attempt.requests.items() if event in events]:
                self._settle(attempt, answer)

    async def check(self) -> None:
        """Ask the time. Returns once all that the gateway had sent before its answer has arrived."""
        asked = time.monotonic()
        with contextlib.suppress(Refusal):
            milliseconds = await self.request("salas:time")
            round_trip = time.monotonic() - asked
            self._clock.append((round_trip, milliseconds / 1000 - asked - round_trip / 2))
        self._note_delay()

    def _settle(self, attempt: Attempt, answer: asyncio.Future[Any], value: object = None) -> None:
        attempt.heard_at = time.monotonic()
        if attempt.requests.pop(answer, None) and not answer.done():
            answer.set_result(value)
        if self.status == "waiting":
            self._note_delay()

    def _note_delay(self) -> None:
        """Only after an answer, since a wait on a dead connection says nothing of the servers."""
        if self._attempt and self._attempt.is_connected:
            oldest = min((at for _, at in self._attempt.requests.values()), default=time.monotonic())
            self._set_status("waiting" if time.monotonic() - oldest > WAITING_SECONDS else "online")

    # Attempts

    def _retry(self, status: Status) -> None:
        longest = min(SHORTEST_PAUSE_SECONDS * 2 ** min(self._failures, 10), LONGEST_PAUSE_SECONDS)
        self._failures += 1
        # The clients of a gateway that has died must not all come back in the same instant.
        self._replace_attempt(random.uniform(longest / 2, longest), status)

    def _fail(self) -> None:
        self._retry("stalled" if self.status == "stalled" else "reconnecting")

    def _replace_attempt(self, pause: float | None, status: Status) -> None:
        """End the present attempt, and begin another after `pause`, unless that is None."""
        old, attempt = self._attempt, None
        if pause is not None:
            attempt = Attempt()
            attempt.tasks.append(spawn(self._open(attempt, pause)))
        self._attempt = attempt
        if old:
            may_take_seat = old.is_recovering or any(e not in TAKE_NO_SEAT for e, _ in old.requests.values())
            if may_take_seat and attempt and old.owner == self.owner:
                self._abandoned.append(time.monotonic())
            self._end(old)
        has_changed, self.status = status != self.status, status
        self._hooks.on_disconnect()
        if has_changed and self._attempt is attempt:
            self.status_listeners.call(status)

    def _end(self, attempt: Attempt) -> None:
        for task in attempt.tasks:
            task.cancel()
        for answer in attempt.requests:
            if not answer.done():
                answer.set_exception(Dropped())
                answer.exception()  # Whoever made it may have been cancelled just now.
        if attempt.link:
            attempt.link.mute()
            self._closing.add(closing := spawn(attempt.link.close()))
            closing.add_done_callback(self._closing.discard)

    async def _open(self, attempt: Attempt, pause: float) -> None:
        """It is cancelled once the server has replied."""
        await asyncio.sleep(pause)
        with contextlib.suppress(OSError):
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                if (auth := await self._hooks.auth(self._needs_new_token)) is not None:
                    await self._shake_hands(attempt, auth)
        self._fail()

    async def _shake_hands(self, attempt: Attempt, auth: dict[str, object]) -> None:
        attempt.owner = owner_of(auth)
        presented = self.recovery if attempt.owner == self.owner else {}
        handlers = Handlers(
            partial(self._on_connect, attempt, presented),
            partial(self._on_refused, attempt),
            partial(self._on_event, attempt),
            self._fail,
        )
        attempt.link = Link(self._options.namespace, handlers, self._options.http)
        async with asyncio.timeout(self._options.silence):
            await attempt.link.open(next(self._urls), auth | presented)
        attempt.is_recovering = bool(presented)
        await asyncio.sleep(WAITING_SECONDS)
        self._set_status("waiting")
        await asyncio.Future()

    def _on_connect(self, attempt: Attempt, presented: dict[str, str], pid: str | None) -> None:
        if not self._settle_owner(attempt):
            return
        recovered = bool(pid) and pid == presented.get("pid")
        self.recovery = presented if recovered else {"pid": pid} if pid else {}
        self._failures, self._needs_new_token = 0, False
        attempt.tasks.pop().cancel()
        attempt.is_connected, attempt.heard_at = True, time.monotonic()
        attempt.tasks += spawn(self._keep_checking(attempt)), spawn(self._hooks.attach(recovered))
        self._set_status("online")

    def _on_refused(self, attempt: Attempt, message: str) -> None:
        attempt.is_recovering, is_about_token = False, message.startswith("auth.token")
        if is_about_token and not self._needs_new_token:
            self._needs_new_token = True
            self._replace_attempt(0, self.status)
        elif self._settle_owner(attempt):
            self.stop("refused", Refusal("token" if is_about_token else "refused", message))

    def _settle_owner(self, attempt: Attempt) -> bool:
        """Returns whether the attempt goes on, since a listener that hears of a seat's end may replace it."""
        assert attempt.owner
        attempt.is_recovering = False
        self._hooks.set_owner(attempt.owner)
        return self._attempt is attempt

    def _on_event(self, attempt: Attempt, event: str, values: list[Any]) -> None:
        attempt.heard_at = time.monotonic()
        if pid := self.recovery.get("pid"):
            self.recovery = {"pid": pid, "offset": values.pop()}
        self._hooks.on_event(event, values[0] if values else None)

    async def _keep_checking(self, attempt: Attempt) -> None:
        """Ask a quiet gateway the time, and give up on one that stays silent."""
        silence = self._options.silence
        while True:
            if (wait := attempt.heard_at + silence * QUIET_SHARE - time.monotonic()) > 0:
                await asyncio.sleep(wait)
                continue
            heard_at = attempt.heard_at
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.check(), silence * (1 - QUIET_SHARE))
            if attempt.heard_at == heard_at:
                return self._retry("stalled")

    def _set_status(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self.status_listeners.call(status)
