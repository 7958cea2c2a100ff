"""Which connection holds which seat, and the last command of each connection.

A seat's state is not stored. It follows from two fields of its binding:

    state         connection  expires  meaning
    CONNECTED     set         0        A live gateway holds the player's connection.
    UNREACHABLE   set         set      That gateway has gone silent. It may only be frozen or cut off.
    DISCONNECTED  empty       set      The player has dropped or has yet to come, and may resume.
    ENDED                              The binding is deleted.

Invariants:
- A player has at most one binding in a room, and so has a connection.
- The rules see a player as away in exactly the states that have `expires`.
- A connection's last command is in its binding while it has one, and in a dedup entry afterwards.
- No seat ends for absence during the grace period after an outage.
- A silent gateway is waited for before its players' away time begins. Meanwhile no deadline costs a turn.
"""

from enum import Enum, auto

from salas.engine import absence
from salas.engine.runner import RuleRunner
from salas.engine.state import Seat
from shared.outages import GRACE_MS, gateway_wait_ms
from shared.states import check_transition
from shared.store.heartbeats import ClusterHealth
from shared.store.records import DedupEntry, Record, SeatBinding

MAX_DEDUP_ENTRIES = 500
"""Past this the oldest connections are forgotten, so that many refused joins cannot bloat a room. Their
events cannot run again, since they hold no seat. A backend's could, so its are kept until they expire."""
CHANGES_PER_SWEEP = 500
"""The seats of thousands of spectators end over several wakes, each well within a rule's budget."""


class SeatState(Enum):
    CONNECTED = auto()
    UNREACHABLE = auto()
    DISCONNECTED = auto()
    ENDED = auto()


TRANSITIONS = {
    # A resume moves a seat from one live connection to another.
    SeatState.CONNECTED: set(SeatState),
    SeatState.UNREACHABLE: {SeatState.CONNECTED, SeatState.DISCONNECTED, SeatState.ENDED},
    SeatState.DISCONNECTED: {SeatState.CONNECTED, SeatState.ENDED},
    SeatState.ENDED: set(),
}


def state_of(binding: SeatBinding) -> SeatState:
    if not binding.expires:
        return SeatState.CONNECTED
    return SeatState.UNREACHABLE if binding.connection else SeatState.DISCONNECTED


class Seats:
    def __init__(
        self, record: Record, runner: RuleRunner, health: ClusterHealth, away_ms: int, retention_ms: int
    ) -> None:
        self._record = record
        self._runner = runner
        self._health = health
        self._away_ms = away_ms
        self._retention_ms = retention_ms

    def of_connection(self, connection: str) -> SeatBinding | None:
        for binding in self._record.bindings:
            if binding.connection == connection:
                return binding
        return None

    def of_player(self, player: str) -> SeatBinding | None:
        return next((binding for binding in self._record.bindings if binding.player == player), None)

    def of_seat(self, number: int) -> SeatBinding | None:
        return next((binding for binding in self._record.bindings if binding.seat == number), None)

    def is_kept(self, binding: SeatBinding, *, dropped: bool) -> bool:
        """Whether the seat outlasts its connection."""
        if dropped:
            return self._away_time(binding) > 0
        return absence.is_kept_for_user(self._runner.game, self._runner.room.seat(binding.seat))

    def grace_until(self) -> int:
        """Until when no deadline may cost a turn here, because Salas has not been serving some player."""
        graces = map(self._grace_of, self._record.bindings)
        return max(self._health.grace_until, self._record.grace_until, *graces)

    # Transitions

    def reserve(self, seat: Seat) -> None:
        """The rules already see this player as away."""
        binding = SeatBinding(seat.number, seat.player.id, "", "", 0, self._record.log.head, False)
        binding.resumable = True
        binding.expires = self._runner.now + max(self._away_time(binding), absence.RESERVATION_MS)
        self._record.bindings.append(binding)

    def connect(self, binding: SeatBinding, gateway: str, connection: str, last_command: int) -> None:
        """Give the seat to this connection, in place of any other."""
        check_transition(TRANSITIONS, state_of(binding), SeatState.CONNECTED)
        if binding.connection != connection:
            self._keep_grace(binding)
            self._release(binding)
        binding.gateway, binding.connection, binding.last_command = gateway, connection, last_command
        self._record.dedup.pop(connection, None)
        self.mark_reachable(binding)

    def mark_reachable(self, binding: SeatBinding) -> None:
        if binding.expires:
            self._keep_grace(binding)
            binding.expires = 0
            self._runner.set_away(binding.seat, False)

    def mark_unreachable(self, binding: SeatBinding) -> None:
        check_transition(TRANSITIONS, state_of(binding), SeatState.UNREACHABLE)
        self._start_absence(binding, gateway_wait_ms(self._away_ms) + self._away_time(binding))

    def disconnect(self, binding: SeatBinding, *, drained: bool = False) -> None:
        """A player whom a draining gateway has sent away has a grace in which to reach another."""
        check_transition(TRANSITIONS, state_of(binding), SeatState.DISCONNECTED)
        if drained and self._is_playing(binding):
            self._record.grace_until = self._runner.now + GRACE_MS
        self._keep_grace(binding)
        self._release(binding)
        self._start_absence(binding, self._away_time(binding))

    def end(self, binding: SeatBinding) -> None:
        check_transition(TRANSITIONS, state_of(binding), SeatState.ENDED)
        self._release(binding)
        self._record.bindings.remove(binding)
        self._runner.leave(binding.seat)

    def sweep(self) -> None:
        """Follow gateways' deaths and returns, and end what has expired, unless an outage may be to blame."""
        record, health, now = self._record, self._health, self._runner.now
        in_grace = now < health.grace_until
        changes = 0
        for binding in list(record.bindings):
            if changes == CHANGES_PER_SWEEP:
                break
            before = binding.expires, len(record.bindings)
            if binding.connection and binding.gateway in health.gateways:
                self.mark_reachable(binding)
            elif state_of(binding) is SeatState.CONNECTED:
                if not in_grace:
                    self.mark_unreachable(binding)
            elif in_grace:
                binding.expires = max(binding.expires, health.grace_until)
            elif binding.expires <= now:
                self._expire(binding)
            elif binding.connection and binding.expires - self._away_time(binding) + absence.GUEST_MS <= now:
                # A seat may be kept for weeks, and its room should not look for a dead gateway all that time.
                self._release(binding)
            changes += not in_grace and before != (binding.expires, len(record.bindings))
        if record.dedup and not in_grace:
            record.dedup = {key: entry for key, entry in record.dedup.items() if entry.expires > now}

    def shorten_needless_waits(self) -> None:
        """A binding whose seat the game has ended waits only as long as a replay could tell its player."""
        latest = self._runner.now + gateway_wait_ms(self._away_ms) + self._away_ms
        for binding in self._record.bindings:
            if binding.expires > latest and not self._runner.room.seat(binding.seat):
                binding.expires = latest

    # Connections with no seat

    def remember(
        self,
        connection: str,
        last_command: int,
        refusal: tuple[str, str] | None = None,
        *,
        is_backend: bool = False,
        fingerprint: bytes = b"",
    ) -> None:
        """Keep the last command of a connection that has no seat, so that a repeat of it is not run."""
        dedup = self._record.dedup
        dedup.pop(connection, None)
        dedup[connection] = DedupEntry(
            last_command, self._runner.now + self._retention_ms, refusal, is_backend, fingerprint
        )
        if len(dedup) > MAX_DEDUP_ENTRIES:
            for key in [key for key, entry in dedup.items() if not entry.is_backend][:-MAX_DEDUP_ENTRIES]:
                del dedup[key]

    def _release(self, binding: SeatBinding) -> None:
        if binding.connection:
            self.remember(binding.connection, binding.last_command)
            binding.connection = ""

    # Absence

    def _start_absence(self, binding: SeatBinding, length_ms: int) -> None:
        expires = self._runner.now + length_ms
        binding.expires = min(binding.expires or expires, expires)
        self._runner.set_away(binding.seat, True)

    def _expire(self, binding: SeatBinding) -> None:
        if binding.recovery or not binding.connection or not self._runner.room.seat(binding.seat):
            self.end(binding)
        else:
            # The binding stays a while, to tell this client why if its gateway comes back.
            self._runner.dismiss(binding.seat, "seat_lost")
            binding.expires = self._runner.now + self._away_ms

    def _away_time(self, binding: SeatBinding) -> int:
        """Zero for a client that has no way to come back."""
        game, seat = self._runner.game, self._runner.room.seat(binding.seat)
        can_return = binding.recovery or binding.resumable or absence.is_kept_for_user(game, seat)
        return absence.away_ms(game, self._runner.config, seat, self._away_ms) if can_return else 0

    def _is_playing(self, binding: SeatBinding) -> bool:
        seat = self._runner.room.seat(binding.seat)
        return seat is not None and not seat.spectator

    def _grace_of(self, binding: SeatBinding) -> int:
        """The grace that this seat's gateway has earned it, by being late, silent or just back."""
        now = self._runner.now
        if not binding.connection or not self._is_playing(binding):
            return 0
        if (grace := self._health.gateways.get(binding.gateway)) is not None:
            return grace
        if not binding.expires:
            return now + GRACE_MS
        return min(now + GRACE_MS, binding.expires - self._away_time(binding))

    def _keep_grace(self, binding: SeatBinding) -> None:
        """A player who is back has a whole grace, however little was left of the wait."""
        if self._grace_of(binding) > self._runner.now:
            self._record.grace_until = self._runner.now + GRACE_MS
