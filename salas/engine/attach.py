"""How a player gets a seat back, as far as rules can tell, in the rooms service and the test kit alike."""

from msgspec.structs import replace

from salas.engine import absence, play, reservations, views
from salas.engine.routing import RESUME, WATCH
from salas.engine.runner import RuleRunner
from salas.engine.state import Callback, Seat
from salas.values import Player


def seat_of_user(runner: RuleRunner, client: Player, event: str, own: int | None) -> Seat | None:
    """The seat that this entry takes back, in place of a new one. `own` is the sender's, if it has one here.

    It is any of the user's for `salas:resume`, and for a client with the `resume` flag that comes to play.
    For others it is one that is being kept for them.
    """
    seats = runner.room.seats_of(client.user)
    seat = min(seats, key=lambda each: (each.number != own, not each.player.away), default=None)
    if seat is None or event == RESUME:
        return seat
    is_invited = reservations.inviter_of(runner.room, client.user) is not None
    if event == play.MATCHED or seat.number == own or (is_invited and event == WATCH):
        return None
    is_kept = seat.player.away and (seat.resumable or absence.is_kept_for_user(runner.game, seat))
    return seat if is_kept or (client.resumes and event != WATCH) else None


def attach(runner: RuleRunner, number: int, seen: int, client: Player | None = None) -> None:
    """The seat's player is on a new connection, and had every event up to the revision `seen`.

    `client` is given if that is another client of the same user, with its own flags and a newer token.
    """
    if client and (seat := runner.room.seat(number)):
        name, flags = seat.player.name or client.name, client.flags
        player = replace(seat.player, name=name, flags=flags, subject=client.subject, claims=client.claims)
        runner.room.replace_seat(seat, replace(seat, player=player, resumable=True))
    runner.set_away(number, False)
    if runner.room.is_gathering:
        reservations.start_if_present(runner)
    elif (seat := runner.room.seat(number)) and not seat.spectator:
        runner.run_hook("on_resume", runner.game.hooks.resume, seat.player, seen)


def welcome_back(runner: RuleRunner, number: int, event: str, ack: Callback | None) -> None:
    """Answer a client that is replayed nothing, and so may know nothing of the room."""
    if event in runner.game.entries and (seat := runner.room.seat(number)):
        play.rejoin(runner, seat, event, None)
    if seat := runner.room.seat(number):
        play.handle_event(runner, seat, views.EVENT, b"null", ack)
