"""Who is in the room: joining, names, a late joiner's catch-up, and leaving."""

from itertools import chain, count

from msgspec import Struct

from salas import Player, fold
from salas.games.sketchrace import owner, presence, turns, words
from salas.games.sketchrace.state import SYSTEM, Room, announce, game, is_running

MAX_PLAYERS = 16
CATCH_UP_SECONDS = 0.5
"""The client needs this long to mount its canvas and chat."""


class Arrival(Struct, rename="camel"):
    room_id: str | int
    name: str | int | None = None


def destination(arrival: Arrival) -> str | int:
    return arrival.room_id


@game.joins("join", code=destination, create=True)
@game.joins("sketchrace:join", code=destination)
def join(room: Room, player: Player, arrival: Arrival) -> None:
    """The old client's `join` opens any room that it names. The other event finds a mistyped code missing."""
    seat(room, player, "" if arrival.name is None else words.tidy(room.name(str(arrival.name))))


@game.creates("sketchrace:create")
def create(room: Room, player: Player, settings: owner.Changes | None) -> None:
    owner.apply(room, settings or owner.Changes())
    seat(room, player, "")


def seat(room: Room, player: Player, typed: str) -> None:
    state = room.state
    wanted = typed if fold(typed) else words.tidy(player.name) or "Player"
    name = free_name(room, player, wanted)
    predecessor = next((player_id for player_id, held in state.names.items() if held == name), None)
    if predecessor:
        room.remove(predecessor)
    if len(room.players) > MAX_PLAYERS:
        raise game.refusal("room_full")
    is_barred = name in state.turn.solved or name in state.turn.sitting_out
    if room.phase == "guessing" and not is_barred and may_know_the_word(room, player, wanted, predecessor):
        state.turn.sitting_out.append(name)
    state.names[player.id] = name
    if predecessor:
        free_seat(room, predecessor)
    else:
        list_users(room)
    if is_running(room):
        state.arriving.append(player.id)
        room.start_timer("catch-up", CATCH_UP_SECONDS, key=player.id)
    presence.recount_later(room)


def may_know_the_word(room: Room, newcomer: Player, wanted: str, predecessor: str | None) -> bool:
    """Whether a newcomer could be someone who knows the word, back for more points under another name."""
    state, players = room.state, room.players
    if newcomer.id in state.insiders:
        return True
    insiders = [players[player_id] for player_id in state.insiders if player_id in players]
    if newcomer.user and any(insider.user == newcomer.user for insider in insiders):
        return True
    if predecessor:
        # The name has had its seat all along, and scores once like any other.
        return False
    # After a reload the old connection can still seem alive, and the newcomer gets a suffix.
    is_namesake = any(fold(state.names[insider.id]) == fold(wanted) for insider in insiders)
    return is_namesake or not set(state.turn.solved.values()) <= set(presence.connected(room))


def free_name(room: Room, newcomer: Player, wanted: str) -> str:
    """The first of `Ana`, `Ana (2)`, … that nobody present has, spelt as its last holder spelt it.

    While a user is away, their name is free only for themselves, and only if they come back as a newcomer.
    """
    state = room.state
    here = [
        player.id
        for player in room.players.values()
        if player.resumes or not player.away or player.user not in ("", newcomer.user)
    ]
    taken = {fold(SYSTEM)} | {fold(name) for id_, name in state.names.items() if id_ in here}
    candidates = chain([wanted], (f"{wanted} ({number})" for number in count(2)))
    name = next(name for name in candidates if fold(name) not in taken)
    known = chain(state.names.values(), state.scores, state.drawn)
    return next((old for old in known if fold(old) == fold(name)), name)


def users(room: Room) -> list[dict[str, str]]:
    return [{"id": player_id, "name": name} for player_id, name in room.state.names.items()]


def list_users(room: Room) -> None:
    state = room.state
    room.broadcast(
        "user-list",
        {
            "users": users(room),
            "ownerId": state.owner,
            "gamestarted": is_running(room),
            "currentRound": state.round,
        },
    )


@game.timer("catch-up", pacing=True)
def catch_up(room: Room, player_id: str) -> None:
    state, turn = room.state, room.state.turn
    state.arriving.remove(player_id)
    if not is_running(room):
        return
    if turn.drawer in state.names:
        room.send(player_id, "drawer-selected", {"drawerId": turn.drawer, "name": state.names[turn.drawer]})
    if turn.word:
        room.send(
            player_id, "word-to-guess", turn.word if player_id == turn.drawer else words.mask(turn.word)
        )
    if turn.hint and player_id != turn.drawer:
        room.send(player_id, "word-hint", turns.hint_payload(turn.hint))
    room.send(player_id, "scores-update", state.scores)
    room.send_pinned(player_id)


@game.on_leave
def leave(room: Room, player: Player) -> None:
    free_seat(room, player.id)


def free_seat(room: Room, player_id: str) -> None:
    state, turn = room.state, room.state.turn
    name = state.names.pop(player_id)
    state.behind.pop(player_id, None)
    presence.stop_waiting(room, player_id)
    presence.recount_later(room)
    if player_id in state.arriving:
        state.arriving.remove(player_id)
        room.stop_timer("catch-up", key=player_id)
    list_users(room)
    if not is_running(room):
        return
    if len(state.names) < presence.MIN_PLAYERS:
        announce(room, "Too few players are left to go on")
        turns.finish(room, "abandoned", ended_by={player_id: name})
    elif player_id == turn.drawer and room.phase != "pause":
        announce(room, f"{name} has left. The word was: {turn.word}" if turn.word else f"{name} has left")
        turns.pass_on(room)
    else:
        turns.end_if_all_solved(room)
