"""Plays a recording in the test kit's server, one of its transactions at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import msgspec
from msgspec.structs import replace

from salas.engine import inputs, play, views
from salas.engine.recording import FORMAT, Entry, Recording
from salas.engine.runner import RuleRunner
from salas.refusal import Refusal
from salas.testing.server import MemoryServer
from salas.testing.values import Connection, StoredRoom
from salas.values import Player

Source = Recording | Mapping[str, Any] | str | Path
MAX_SHOWN = 100


def read(source: Source) -> Recording:
    """From a file, or from the plain values that a saved test holds."""
    try:
        if isinstance(source, str | Path):
            source = msgspec.json.decode(Path(source).read_bytes(), type=Recording)
        recording = source if isinstance(source, Recording) else msgspec.convert(source, Recording)
    except msgspec.DecodeError as error:
        raise ValueError(f"this is not a recording that this release of Salas can read: {error}") from None
    if recording.format != FORMAT:
        raise ValueError("a newer release of Salas saved this recording")
    return recording


class Replay:
    def __init__(
        self, server: MemoryServer, recording: Recording, on_seat: Callable[[Connection], None]
    ) -> None:
        self.position = 0
        self.recording = recording
        self.survived: dict[int, Exception] = {}
        """By entry, what a rule that failed in the recorded match still raises."""
        self._server, self._on_seat = server, on_seat
        self._random = inputs.InputRandom(Random(0))
        server.configure(random=self._random, disabled=frozenset(recording.disabled), **recording.limits)
        room = replace(recording.room, timers=recording.room.timers.copy())
        self._stored = StoredRoom(room, pinned=list(recording.pinned))
        server.rooms[recording.code], server.now = self._stored, recording.entries[0].at
        server.work.restore(recording.code, replace(room))
        self._connect(room.seats)

    def step(self) -> None:
        entry, server, code = self.recording.entries[self.position], self._server, self.recording.code
        self.position += 1
        server.configure(maintenance=entry.maintenance)
        while (due := self._first_due()) is not None and due < min(entry.at, entry.due or entry.at):
            server.now = max(server.now, due)
            self._take([inputs.FireTimers(due)])
        server.now, self._stored.revision = entry.at, entry.revision - 1
        self._take(entry.inputs, survives=entry.has_fault)
        if self.position == len(self.recording.entries) and code in server.rooms:
            self._end(server.runner(code))

    def _first_due(self) -> int | None:
        return min(self._stored.state.timers.values(), default=None)

    def _take(self, taken: list[inputs.AnyInput], *, survives: bool = False) -> None:
        """A journal `survives` the faults that its match did. Under other rules the room may have closed."""
        if self.recording.code not in self._server.rooms:
            return
        with self._server.transaction(self.recording.code) as runner:
            for each in taken:
                if isinstance(each, inputs.Event) and not play.knows_event(runner.game, each.event):
                    raise LookupError(f"{runner.game.name} has no event {each.event!r}")
                self._random.input = copy = _with_kit_callback(each, runner)
                runner.before_rule = partial(_refuse, each.stopped if survives else ())
                with suppress(Refusal):
                    copy.apply(runner)
                self._connect(runner.room.seats)
            if survives and runner.faults:
                self.survived[self.position - 1] = runner.faults[0][1]
                runner.faults.clear()
        for number, connection in list(self._stored.connections.items()):
            if not self._stored.state.seat(number):
                del self._stored.connections[number]
                connection.code = None

    def _connect(self, seats: Any) -> None:
        for seat in (seat for seat in seats if seat.is_played or seat.spectator):
            if (connection := self._stored.connections.get(seat.number)) is None:
                connection = Connection(replace(seat.player, away=False), self.recording.code, seat.number)
                self._stored.connections[seat.number] = connection
                self._on_seat(connection)
            connection.dropped = seat.player.away
            if not connection.dropped:
                connection.events += connection.missed
                connection.missed = []

    def _end(self, runner: RuleRunner) -> None:
        """A view may have failed for someone who only asked for it, which is no input."""
        if (fault := self.recording.fault) and fault.rule == views.EVENT:
            for seat in (*runner.room.seats, None):
                views.of_room(runner.new_draft(), seat)
        if runner.room.funds:
            self._server.work.statements.clear()
            self._server.work.restore(runner.code, runner.room)


def _refuse(stopped: tuple[str, ...], rule: str) -> None:
    if rule in stopped:
        raise TimeoutError("it hung or crashed on the server, so it is not run here")


def _with_kit_callback(each: Any, runner: RuleRunner) -> inputs.Input:
    """A copy. The kit knows a callback by its player's id."""
    if not getattr(each, "ack", None):
        return replace(each)  # type: ignore[no-any-return]
    sender = each if isinstance(each, inputs.Join) else runner.room.seat(each.seat)
    return replace(each, ack=(sender.player.id, 0) if sender else None)  # type: ignore[no-any-return]


def players_of(recording: Recording) -> dict[int, Player]:
    """By seat."""
    players = {seat.number: seat.player for seat in recording.room.seats}
    for each in (each for entry in recording.entries for each in entry.inputs):
        if isinstance(each, inputs.Join | inputs.Attach) and each.player and each.seat is not None:
            players.setdefault(each.seat, each.player)
    return players


def describe(recording: Recording) -> list[str]:
    """For each entry, when it came and what it holds."""
    names, lines = {seat: player.name for seat, player in players_of(recording).items()}, []
    for entry in recording.entries:
        told = "; ".join(_inputs(entry, lambda seat: names.get(seat) or f"Seat {seat}")) or "The room is read"
        told += " (it failed on the server)" * entry.has_fault
        text = f"{(entry.at - recording.entries[0].at) / 1000:.1f} s: {told}"
        lines.append("".join(each if each.isprintable() else ascii(each)[1:-1] for each in text))
    return lines


def _inputs(entry: Entry, name_of: Callable[[int], str]) -> Iterator[str]:
    def sent(event: str, payload: bytes) -> str:
        text = payload[: MAX_SHOWN + 1].decode(errors="replace")
        return event if text == "null" else f"{event} {text[:MAX_SHOWN]}{'…' * (len(payload) > MAX_SHOWN)}"

    for each in entry.inputs:
        match each:
            case inputs.Event(seat, event, payload):
                yield f"{name_of(seat)} sends {sent(event, payload)}"
            case inputs.Join(player, event, payload):
                yield f"{player.name or 'A player'} enters with {sent(event, payload)}"
            case inputs.BackendEvent(event, payload):
                yield f"The backend sends {sent(event, payload)}"
            case inputs.SetAway(seat, away):
                yield f"{name_of(seat)} {'drops' if away else 'returns'}"
            case inputs.Attach(seat) | inputs.Rejoin(seat):
                yield f"{name_of(seat)} returns"
            case inputs.Leave(seat) | inputs.Disqualify(seat):
                yield f"{name_of(seat)} leaves"
            case inputs.Close(_, reason):
                yield f"The room is closed ({reason})"
            case inputs.FireTimers() if entry.due and entry.due <= entry.at:
                yield "A timer is due"
            case _ if text := _PLAIN.get(type(each)):
                yield text


_PLAIN: dict[type, str] = {
    inputs.Open: "The backend opens the room",
    inputs.Decline: "A seat is declined",
    inputs.TaskOutcome: "A task ends",
    inputs.Settlement: "The ledger answers",
    inputs.PutOff: "Deadlines are put off",
}
