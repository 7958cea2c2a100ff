"""What only the owner does: choosing the settings, starting, stopping and resetting."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from salas import Player, Refusal, fold
from salas.games.sketchrace import presence, turns
from salas.games.sketchrace.state import Room, announce, game, is_running
from salas.games.sketchrace.vocabulary import WORDS


class Changes(Struct, rename="camel", forbid_unknown_fields=True):
    language: str | None = None
    rounds: Annotated[int, Meta(ge=1, le=10)] | None = None
    pick_seconds: Annotated[int, Meta(ge=1, le=60)] | None = None
    guess_seconds: Annotated[int, Meta(ge=3, le=300)] | None = None

    def __post_init__(self) -> None:
        if self.language is not None:
            self.language = fold(self.language)
            if self.language not in WORDS:
                raise ValueError(f"`language` is one of {', '.join(WORDS)}")


@game.on("settings")
def change_settings(room: Room, player: Player, changes: Changes) -> None:
    require_owner(room, player)
    require_no_game(room)
    apply(room, changes)
    room.broadcast("settings", room.state.settings)


def apply(room: Room, changes: Changes) -> None:
    given = {name: value for name, value in asdict(changes).items() if value is not None}
    room.state.settings = replace(room.state.settings, **given)


@game.on("start-game")
def start(room: Room, player: Player) -> None:
    require_owner(room, player)
    require_no_game(room)
    require_company(room)
    if room.maintenance:
        raise game.refusal("maintenance")
    if room.state.scores:
        room.broadcast("scores-reset")
    forget_game(room)
    room.start_match()
    room.broadcast("game started")
    turns.begin(room, player.id)


@game.on("stop-game")
def stop(room: Room, player: Player) -> None:
    require_owner(room, player)
    if is_running(room):
        name = room.state.names[player.id]
        announce(room, f"{name} has stopped the game")
        turns.finish(room, "reset", ended_by={player.id: name})


@game.on("reset-game")
def reset(room: Room, player: Player) -> None:
    stop(room, player)
    require_company(room)
    forget_game(room)
    room.broadcast("scores-reset")


def forget_game(room: Room) -> None:
    state = room.state
    state.scores, state.round, state.drawn, state.played = {}, 1, [], []
    room.phase = "waiting"


def require_owner(room: Room, player: Player) -> None:
    if player.id != room.state.owner:
        raise Refusal("Only the room's owner can do that")


def require_no_game(room: Room) -> None:
    if is_running(room):
        raise Refusal("A game is under way")


def require_company(room: Room) -> None:
    if len(presence.in_play(room)) < presence.MIN_PLAYERS:
        raise Refusal("A game needs at least two players")
