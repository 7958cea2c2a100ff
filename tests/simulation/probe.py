"""A game made to be checked: each event says what it is, when it was made, and for whom."""

from msgspec import Struct

import salas
from salas import Move, Player


class State(Struct):
    life: str = ""
    """Tells this room from an earlier one of the same code."""
    serial: int = 0
    stays: dict[str, str] = {}
    """For each player, a name for this one stay in the room."""
    bot_moves_owed: int = 0


class Line(Struct):
    run: str
    number: int
    private: bool


class Alarm(Struct):
    key: str
    seconds: float | None


Room = salas.Room[State]
game = salas.Game("probe", State)
game.finds("find", none_event="none")
game.allow_quick_match()


def note(room, kind, to=None, **facts):
    state = room.state
    state.serial += 1
    audience = {player: state.stays[player] for player in to or room.players}
    payload = {"life": state.life, "serial": state.serial, "at": room.now, "audience": audience} | facts
    if to:
        room.send(to, kind, payload)
    else:
        room.broadcast(kind, payload)


def sit_down(room, player, how):
    state = room.state
    state.life = state.life or f"{room.code}/{room.random.getrandbits(24):x}"
    state.stays[player.id] = f"{state.life}/{state.serial}"
    note(room, "seated", player=player.id, user=player.user, how=how)
    note(room, "secret", [player.id])


@game.creates("create")
def create(room: Room, player: Player) -> None:
    sit_down(room, player, "create")
    room.list_in_lobby()


@game.joins("join", create=True)
def join(room: Room, player: Player) -> None:
    sit_down(room, player, "join")


@game.on_seat
def sent_here(room: Room, player: Player) -> None:
    sit_down(room, player, "sent")
    room.unlist()


@game.on("say")
def say(room: Room, player: Player, line: Line) -> None:
    """Several events in one commit, so that a connection can drop between them."""
    note(room, "secret", [room.random.choice(list(room.players))])
    note(room, "said", [player.id] if line.private else None, run=line.run, number=line.number)
    note(room, "secret", [player.id])


@game.on("count")
def count(room: Room, _player: Player, send: str) -> None:
    note(room, "counted", send=send)
    room.ack(room.state.serial)


@game.on("alarm")
def set_alarm(room: Room, _player: Player, alarm: Alarm) -> None:
    if alarm.seconds is None:
        room.stop_timer("bell", alarm.key)
        note(room, "cancelled", key=alarm.key)
    else:
        room.start_timer("bell", alarm.seconds, alarm.key)
        note(room, "set", key=alarm.key, due=room.now + alarm.seconds)


@game.timer("bell")
def ring(room: Room, key: str) -> None:
    note(room, "rang", key=key)


@game.on("clocks")
def start_clocks(room: Room, _player: Player, seconds: float) -> None:
    room.set_clocks(seconds)
    room.next_turn()


@game.on("finish")
def finish(room: Room, _player: Player) -> None:
    pair = list(room.players.values())[:2]
    if len(pair) == 2:
        note(room, "finished", users=[player.user for player in pair])
        name = f"{room.state.life}/{room.state.serial}"
        room.start_match()
        room.finish_match({pair[0].id: 1, pair[1].id: 2}, "finished", replay=name)


@game.on("poke")
def poke(room: Room, _player: Player) -> None:
    if any(player.bot for player in room.players.values()):
        room.state.bot_moves_owed += 1
        note(room, "poked")


@game.on("bot-move")
def bot_move(room: Room, _player: Player) -> None:
    room.state.bot_moves_owed -= 1
    note(room, "bot moved")


@game.view
def view(room: Room, _player: Player | None) -> int:
    return room.state.bot_moves_owed


@game.bot("only")
def bot(owed, _level, _random):
    return Move("bot-move") if owed > 0 else None


@game.on_away
def away(room: Room, player: Player) -> None:
    note(room, "away", player=player.id)


@game.on_back
def back(room: Room, player: Player) -> None:
    note(room, "back", player=player.id)


@game.on_leave
def leave(room: Room, player: Player) -> None:
    del room.state.stays[player.id]
    note(room, "left", player=player.id)
