"""Werewolf, for 5 to 10. By night the wolves choose a victim and the seer looks; by day all vote."""

from collections import Counter
from random import Random
from typing import Any

from msgspec import Struct

import salas
from salas import Move, Player, Refusal


class State(Struct):
    roles: dict[str, str] = {}
    alive: list[str] = []
    votes: dict[str, str] = {}
    seen: list[str] = []
    """Those whom the seer has looked at."""
    quiet: int = 0
    """Days and nights in a row on which nobody died."""


Room = salas.Room[State]
game = salas.Game("werewolf", State, namespace="/werewolf", phases=("waiting", "night", "day", "over"))
game.allow_quick_match(wait_seconds=10)
game.allow_spectators()
NIGHT, DAY = game.setting("night_seconds", 20.0), game.setting("day_seconds", 90.0)


@game.starts((5, 10))
def deal_roles(room: Room) -> None:
    count = len(room.seating)
    roles = (["seer"] + ["wolf"] * (count // 4) + ["villager"] * count)[:count]
    room.state.roles = dict(zip(room.seating, room.random.sample(roles, count), strict=True))
    room.state.alive = room.seating
    begin(room, "night")


def begin(room: Room, phase: str) -> None:
    """A night always lasts its full time, or its end would tell when the last of its players acted."""
    state, room.phase = room.state, phase
    state.votes = {}
    room.give_turn(each for each in state.alive if phase == "day" or state.roles[each] != "villager")
    room.start_timer("phase", room.setting(DAY if phase == "day" else NIGHT))


@game.on("choose", turn=True)
def choose(room: Room, player: Player, target: str) -> None:
    state = room.state
    if target not in state.alive or target == player.id:
        raise Refusal("Choose another living player")
    room.end_turn(player.id)
    if room.phase == "night" and state.roles[player.id] == "seer":
        state.seen = sorted({*state.seen, target})
    else:
        state.votes[player.id] = target
    if room.phase == "day" and not room.turn:
        end_phase(room)


@game.timer("phase")
def end_phase(room: Room) -> None:
    state, tally = room.state, Counter(room.state.votes.values())
    state.quiet = 0 if tally else state.quiet + 1
    if tally:
        victim = room.random.choice([each for each in tally if tally[each] == max(tally.values())])
        state.alive.remove(victim)
        room.broadcast("died", {"player": victim, "role": state.roles[victim]})
    wolves = sum(state.roles[each] == "wolf" for each in state.alive)
    if 0 < 2 * wolves < len(state.alive) and state.quiet < 4:
        return begin(room, "day" if room.phase == "night" else "night")
    room.stop_timer("phase")
    if state.quiet:
        return room.finish_match(dict.fromkeys(state.roles, 1), "abandoned")
    ranks = {each: 1 + ((role == "wolf") != (wolves > 0)) for each, role in state.roles.items()}
    return room.finish_match(ranks, "wolves" if wolves else "village", replay=state.roles)


@game.view
def view(room: Room, player: Player | None) -> dict[str, Any]:
    state, me = room.state, player.id if player else ""
    role = state.roles.get(me)
    known = {"seer": state.seen, "wolf": [each for each in state.roles if state.roles[each] == "wolf"]}
    return {
        "me": me,
        "alive": state.alive,
        "roles": {
            each: its_role
            for each, its_role in state.roles.items()
            if room.phase == "over" or each not in state.alive or each in (me, *known.get(role or "", ()))
        },
        "votes": state.votes if room.phase == "day" or role == "wolf" else {},
        "mayChoose": me in room.turn,
        "secondsLeft": room.time_left("phase"),
    }


@game.bot("normal", takes_over_after=10)
def bot(view: dict[str, Any], _level: str, random: Random) -> Move | None:
    if not view["mayChoose"]:
        return None
    roles, others = view["roles"], [each for each in view["alive"] if each != view["me"]]
    is_wolf = roles[view["me"]] == "wolf"
    enemies = [each for each in others if (roles.get(each) == "wolf") != is_wolf]
    return Move("choose", random.choice(enemies or others))
