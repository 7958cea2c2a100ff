"""`POST /server/rooms`: from a backend's request to one room with reserved seats.

With an idempotency key, the room's code is stored under that key before the room is opened, and the room
remembers which request opened it. So a retry finds the same room, whichever process died at whichever step.
"""

from hashlib import sha256

import msgspec
from msgspec.structs import astuple

from salas import Player, Refusal, fold
from salas.engine.definition import GameDefinition
from salas.engine.identity import user_of
from salas.engine.reservations import Reservation
from services.gateway.api import calls
from services.gateway.auth.names import clean_name
from services.gateway.connection.flows.join import MAX_DRAWS
from services.gateway.connection.registry import ConnectionRegistry
from shared.accounts import Attempt
from shared.api import ApiError
from shared.codes import draw_code
from shared.messages import TAKEN, OpenRoom, Refused
from shared.server_api import MAX_METADATA_BYTES, RoomName, RoomRequest
from shared.settings import Settings


class RoomCreation:
    def __init__(
        self,
        registry: ConnectionRegistry,
        game: GameDefinition,
        body: RoomRequest,
        request: str,
        *,
        has_key: bool,
    ) -> None:
        self._registry = registry
        self._game = game
        self._reservation = reservation = _reservation(body, game, registry.settings)
        self._request = request
        self._has_key = has_key
        # A request with none of the later fields has the fingerprint that stored keys have.
        rest = astuple(reservation)[2:]
        parts = [game.name, reservation.players, *([rest] if any(rest) else [])]
        self._fingerprint = sha256(msgspec.json.encode(parts) + reservation.options).hexdigest()

    async def run(self) -> RoomName:
        attempt = await self._step("begin", self._draw())
        for _ in range(MAX_DRAWS):
            if attempt.done:
                return RoomName(self._game.name, attempt.code)
            command = OpenRoom(self._game.name, attempt.code, self._request, 1, self._reservation)
            answer = await calls.ask_room(self._registry, command)
            if not isinstance(answer, Refused):
                attempt = await self._step("finish", attempt.code)
            elif answer.code == TAKEN:
                attempt = await self._step("redraw", attempt.code, self._draw())
            else:
                await self._step("forget", attempt.code)
                calls.raise_if_refused(answer)
        raise ApiError("unavailable", "No free room code was found: try again shortly")

    def _draw(self) -> str:
        try:
            return draw_code(self._game, self._registry.context.random, self._registry.settings)
        except Refusal as refusal:
            raise ApiError("rule_error", refusal.message) from None

    async def _step(self, step: str, code: str, other: str = "") -> Attempt:
        if not self._has_key:
            return Attempt(self._fingerprint, other or code, done=step == "finish")
        parameters = {"request": self._request, "step": step, "fingerprint": self._fingerprint}
        document = await calls.query(
            self._registry, "attempt", parameters | {"code": code, "other": other}, calls.ROOM_SECONDS
        )
        attempt = msgspec.json.decode(document.body, type=Attempt)
        if attempt.fingerprint != self._fingerprint:
            raise ApiError("key_reused", "This Idempotency-Key was used for a different room")
        return attempt


def _reservation(body: RoomRequest, game: GameDefinition, settings: Settings) -> Reservation:
    mode, start = fold(body.mode or ""), fold(body.start or "")
    if mode and mode not in game.modes:
        raise ApiError("bad_request", game.unknown_mode().message)
    if start not in ("", "now", "present"):
        raise ApiError("bad_request", "`start` is `now` or `present`")
    metadata = b"" if body.metadata is None else msgspec.json.encode(body.metadata, order="sorted")
    if len(metadata) > MAX_METADATA_BYTES:
        raise ApiError("bad_request", f"`metadata` is over {MAX_METADATA_BYTES} bytes of JSON")
    options = msgspec.json.encode(body.options or {}, order="sorted")
    return Reservation(_players(body, settings), options, mode, metadata, gathers=start == "present")


def _players(body: RoomRequest, settings: Settings) -> list[Player]:
    if not settings.requires_tokens or "identity" in settings.disable:
        why = "a subject can take its seat only with a token: set SALAS_JWT_KEY or SALAS_JWT_JWKS_URL"
        raise ApiError("bad_request", why)
    players: dict[str, Player] = {}
    for number, seat in enumerate(body.seats):
        subject, name = str(seat.subject), clean_name(seat.name)
        if not subject.strip() or subject in players:
            raise ApiError("bad_request", f"`seats[{number}].subject` is empty, or has another seat")
        if len(name) > settings.max_name_length:
            raise ApiError(
                "bad_request", f"`seats[{number}].name` is over {settings.max_name_length} characters"
            )
        user = user_of(subject)
        players[subject] = Player(user, name, user=user, subject=subject, team=seat.team)
    return list(players.values())
