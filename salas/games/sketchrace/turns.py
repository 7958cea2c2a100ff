"""The course of a game: picking, guessing, the next drawer, the end.

Each phase has one `deadline`. The `tick` only reads it out, so the two cannot drift apart.
"""

from math import ceil

from msgspec import Struct
from msgspec.structs import asdict

from salas import Player, Refusal
from salas.games.sketchrace import points, presence, words
from salas.games.sketchrace.state import Played, Room, Turn, announce, game
from salas.games.sketchrace.vocabulary import WORDS

CHOICES = 3
GRACE_SECONDS = 2
"""The client picks for a hesitant drawer, but only after tick 0."""
PAUSE_SECONDS = 3
HINT_AT = 20 / 45
"""The share of the guessing time that is left when the hint comes."""

TICKS = {"picking": "word-selection-time", "guessing": "word-guessing-time"}


class Pick(Struct):
    word: str | int


# Picking


def begin(room: Room, drawer: str) -> None:
    state = room.state
    name = state.names[drawer]
    state.turn = Turn(drawer, choices=offer(room))
    state.drawn.append(name)
    announce(room, f"Round {state.round} of {state.settings.rounds}: {name} is choosing a word")
    room.broadcast("drawer-selected", {"drawerId": drawer, "name": name})
    room.send(drawer, "word-choices", state.turn.choices)
    start_clock(room, "picking", state.settings.pick_seconds)


def offer(room: Room) -> list[str]:
    """Words that this game has not had yet, while there are enough of them."""
    vocabulary = WORDS[room.state.settings.language]
    used = {turn.word for turn in room.state.played}
    fresh = [word for word in vocabulary if word not in used]
    return room.random.sample(fresh if len(fresh) >= CHOICES else vocabulary, CHOICES)


@game.on("word-selected")
def pick(room: Room, player: Player, choice: Pick) -> None:
    if player.id != room.state.turn.drawer:
        raise Refusal("Only the drawer picks the word")
    if room.phase == "picking":
        word = words.tidy(room.name(str(choice.word)))
        if not words.fold(word):
            raise Refusal("The word is empty")
        start_guessing(room, word)


@game.on("force-end-timer")
def end_picking(room: Room, player: Player) -> None:
    # The client sends this after every pick, when there is nothing left to end.
    if room.phase == "picking" and player.id == room.state.turn.drawer:
        pick_for_drawer(room)


@game.timer("grace")
def pick_for_drawer(room: Room) -> None:
    start_guessing(room, room.random.choice(room.state.turn.choices))


# Guessing


def start_guessing(room: Room, word: str) -> None:
    state, turn = room.state, room.state.turn
    name = state.names[turn.drawer]
    turn.word, turn.choices = word, []
    state.played.append(Played(state.round, name, word))
    room.send(turn.drawer, "word-to-guess", word)
    room.broadcast("word-to-guess", words.mask(word), skip=turn.drawer)
    room.broadcast(TICKS["picking"], 0)
    announce(room, f"{name} has chosen. Guess away!")
    start_clock(room, "guessing", state.settings.guess_seconds)


def give_hint(room: Room) -> None:
    turn = room.state.turn
    hint, shown = words.hint(turn.word, room.random)
    if shown:
        turn.hint = hint
        room.broadcast("word-hint", hint_payload(hint), skip=turn.drawer)


def hint_payload(hint: str) -> dict[str, str]:
    letters = "One letter" if sum(map(str.isalnum, hint)) == 1 else "Two letters"
    return {"hint": hint, "message": f"HINT: {letters} revealed!"}


def count_solved(room: Room, players: list[str]) -> tuple[int, int]:
    """How many guessers among these players have the word, and how many guessers there are."""
    state, turn = room.state, room.state.turn
    names = [state.names[player_id] for player_id in players if player_id != turn.drawer]
    guessers = [name for name in names if name not in turn.sitting_out]
    return sum(name in turn.solved for name in guessers), len(guessers)


def end_if_all_solved(room: Room) -> None:
    state = room.state
    solved, guessers = count_solved(room, presence.in_play(room))
    if room.phase == "guessing" and 0 < solved == guessers:
        state.award(state.turn.drawer, points.bonus(solved, guessers))
        announce(room, f"Everyone got it! The word was: {state.turn.word}")
        room.broadcast("scores-update", state.scores)
        pause(room)


def time_out(room: Room) -> None:
    state = room.state
    if bonus := points.bonus(*count_solved(room, presence.connected(room))):
        state.award(state.turn.drawer, bonus)
        room.broadcast("scores-update", state.scores)
    announce(room, f"Time is up! The word was: {state.turn.word}")
    # Only a view shows the word during a pause, so a room of old clients goes straight on.
    if any("views" in player.flags for player in room.players.values()):
        pause(room)
    else:
        pass_on(room)


# Between turns


def pause(room: Room) -> None:
    stop_clock(room)
    room.phase = "pause"
    room.start_timer("pause", PAUSE_SECONDS)


@game.timer("pause", pacing=True)
def pass_on(room: Room) -> None:
    state = room.state
    here = presence.in_play(room)
    is_last_round = state.round == state.settings.rounds
    all_have_drawn = is_last_round and set(state.names.values()) <= set(state.drawn)
    if len(here) < presence.MIN_PLAYERS and not all_have_drawn:
        return wait_for_players(room)
    waiting = [player_id for player_id in here if state.names[player_id] not in state.drawn]
    if not waiting:
        if is_last_round:
            return finish(room, "finished")
        state.round, state.drawn, waiting = state.round + 1, [], here
    room.unpin()
    room.broadcast("clear-canvas")
    return begin(room, waiting[0])


def wait_for_players(room: Room) -> None:
    """Nobody draws for an empty room. If the others do not come back, their leaving ends the game."""
    if not room.state.turn.held:
        room.state.turn.held = True
        announce(room, "Waiting for the other players to come back")
    pause(room)


def finish(room: Room, reason: str, ended_by: dict[str, str] | None = None) -> None:
    """End the game, and rank those who are still here and whoever (id and name) has ended it early.

    That is rated only if they were behind, so that nobody can escape a loss or keep an early lead.
    """
    state = room.state
    stop_clock(room)
    room.unpin()
    room.phase, state.turn = "over", Turn()
    room.broadcast("final-scores", state.scores)
    room.broadcast("game-ended")
    ranked = {id_: name for id_, name in state.names.items() if not has_missed_the_game(room, id_)}
    ranked |= ended_by or {}
    state.drawn = list(ranked.values())
    scores = {player_id: state.scores.get(name, 0) for player_id, name in ranked.items()}
    ranks = {player_id: 1 + sum(s > score for s in scores.values()) for player_id, score in scores.items()}
    replay = {
        "scores": state.scores,
        "podium": podium(room),
        "turns": [asdict(turn) for turn in state.played],
    }
    room.finish_match(ranks, reason, replay=replay, rated=all(ranks[each] > 1 for each in ended_by or ()))


def podium(room: Room) -> dict[str, int]:
    """Once the game is over, the points of all whom it ranked."""
    return {name: room.state.scores.get(name, 0) for name in room.state.drawn}


def has_missed_the_game(room: Room, player_id: str) -> bool:
    """A seat that is kept for minutes can outlast a whole game, which its player should not lose."""
    state, player = room.state, room.players[player_id]
    took_part = {*state.scores, *state.drawn, *(turn.drawer for turn in state.played)}
    return player.away and player.resumes and state.names[player_id] not in took_part


# The clock


def start_clock(room: Room, phase: str, seconds: int) -> None:
    stop_clock(room)
    room.phase = phase
    room.start_timer("deadline", seconds)
    room.start_timer("tick", 1)


def stop_clock(room: Room) -> None:
    if room.phase == "guessing":
        room.state.guessing_ended = room.revision
    for timer in ("deadline", "tick", "grace", "pause"):
        room.stop_timer(timer)


@game.timer("tick", pacing=True)
def tick(room: Room) -> None:
    state = room.state
    left = room.time_left("deadline") or 0
    shown = ceil(left)
    # At 0 the deadline stops the ticks, unless an outage puts it off: then they go on counting down to it.
    room.start_timer("tick", left - shown + 1)
    if shown:
        room.broadcast(TICKS[room.phase], shown)
        hint_due = shown <= round(state.settings.guess_seconds * HINT_AT)
        if room.phase == "guessing" and hint_due and not state.turn.hint:
            give_hint(room)


@game.timer("deadline")
def deadline(room: Room) -> None:
    room.stop_timer("tick")
    room.broadcast(TICKS[room.phase], 0)
    if room.phase == "picking":
        room.start_timer("grace", GRACE_SECONDS)
    else:
        time_out(room)
