"""Who sits at the table: creating, joining, the host's approval, and leaving."""

from msgspec import Struct

from salas import Player, Refusal, whole_number
from salas.games.pica import match
from salas.games.pica.state import APPROVAL_FOR_ALL, Room, game

APPROVAL_SECONDS = 30
MAX_APPLICANTS = 8
SECRET_SECONDS = 120
"""The time to choose a secret, unless a turn is longer."""
FAREWELLS = {
    "declined": "El anfitrión rechazó tu solicitud",
    "unanswered": "El anfitrión no respondió a tu solicitud",
    "room_full": "La sala ya está llena",
    "host_left": "Sala no encontrada",
    "no_secret": "No elegiste tu número a tiempo",
}


class Options(
    Struct, rename={"seconds": "tiempoTurno", "public": "publica", "approval": "requiereAprobacion"}
):
    seconds: object = None
    public: bool | None = None
    approval: bool | None = None


class Verdict(Struct, rename={"accept": "aceptar"}):
    id: str
    accept: bool


@game.creates("crearSala")
def create(room: Room, host: Player, options: Options | None) -> None:
    options = options or Options()
    state = room.state
    state.seconds = turn_seconds(options.seconds)
    state.public = bool(options.public)
    state.approval = bool(options.approval)
    room.send(host.id, "salaCreada", {"codigo": room.code})
    room.send(host.id, "info", "Sala creada. Esperando jugador...")
    wait_for_guest(room, host, secret="")


def turn_seconds(value: object) -> int:
    blank = value is None or (isinstance(value, str) and not value.strip())
    seconds = 0 if blank else whole_number(value)
    if seconds is None or not 0 <= seconds <= 86_400:
        raise Refusal("El tiempo por turno debe ser un número entero de segundos, de 1 a 86400")
    return seconds or 60


def wait_for_guest(room: Room, host: Player, secret: str) -> None:
    state = room.state
    state.players, state.secrets = [host.id], [secret]
    room.phase = "waiting"
    room.stop_timer("secret")
    if state.approval and "approval" not in host.flags and not room.setting(APPROVAL_FOR_ALL):
        state.approval = False
        room.send(host.id, "info", "La aprobación de jugadores no está activa: tu cliente no puede responder")
    if state.public and not state.approval:
        room.list_in_lobby({"tiempoTurno": state.seconds})


@game.joins("unirseSala")
def join(room: Room, guest: Player) -> None:
    state = room.state
    if not state.approval:
        return seat(room, guest)
    if room.phase != "waiting" or len(state.applicants) >= MAX_APPLICANTS:
        raise game.refusal("room_full")
    state.applicants.append(guest.id)
    room.send(state.players[0], "solicitudUnion", {"id": guest.id})
    room.send(guest.id, "info", "Esperando la aprobación del anfitrión...")
    return room.start_timer("approval", APPROVAL_SECONDS, key=guest.id)


@game.on_seat
def seat(room: Room, guest: Player) -> None:
    state = room.state
    if not state.players:
        return wait_for_guest(room, guest, secret="")
    if room.phase != "waiting":
        raise game.refusal("room_full")
    state.players.append(guest.id)
    state.secrets.append("")
    room.unlist()
    start_choosing(room)
    return turn_all_away(room, "room_full")


def start_choosing(room: Room) -> None:
    room.phase = "choosing"
    start_secret_clock(room)
    for number, player_id in enumerate(room.state.players, start=1):
        room.send(player_id, "info", f"Conectado como Jugador {number}")
        room.send(
            player_id, "salaLista", {"jugador": number, "sala": room.code, "tiempoTurno": room.state.seconds}
        )


def start_secret_clock(room: Room) -> None:
    """The old client cannot show this clock, so two of those have none. Nor does a bot mind waiting."""
    players = [room.players[player_id] for player_id in room.state.players]
    if any("views" in player.flags for player in players) and not any(player.bot for player in players):
        room.start_timer("secret", max(SECRET_SECONDS, room.state.seconds))


@game.timer("secret")
def secret_is_late(room: Room) -> None:
    state = room.state
    if any(state.secrets):
        late = room.players[state.players[state.secrets.index("")]]
        dismiss(room, late.id, "no_secret")
        leave(room, late)
    else:
        start_secret_clock(room)


@game.on("responderUnion")
def answer(room: Room, host: Player, verdict: Verdict) -> None:
    if host.id != room.state.players[0]:
        raise Refusal("Solo el anfitrión puede responder")
    if verdict.id not in room.state.applicants:
        raise Refusal("La solicitud ya no está pendiente")
    if verdict.accept:
        forget_applicant(room, verdict.id)
        seat(room, room.players[verdict.id])
    else:
        turn_away(room, verdict.id, "declined")


@game.timer("approval")
def unanswered(room: Room, applicant: str) -> None:
    turn_away(room, applicant, "unanswered")


def forget_applicant(room: Room, applicant: str) -> None:
    room.state.applicants.remove(applicant)
    room.stop_timer("approval", key=applicant)


def turn_away(room: Room, applicant: str, why: str) -> None:
    forget_applicant(room, applicant)
    dismiss(room, applicant, why)


def dismiss(room: Room, player_id: str, why: str) -> None:
    """A client that reads codes gets the cause as the reason of `salas:left`, and any other as a text."""
    reads_codes = "codes" in room.players[player_id].flags
    if not reads_codes:
        room.send(player_id, "error", FAREWELLS[why])
    room.remove(player_id, why if reads_codes else "removed")


def turn_all_away(room: Room, why: str) -> None:
    for applicant in list(room.state.applicants):
        turn_away(room, applicant, why)


@game.on_leave
def leave(room: Room, player: Player) -> None:
    state = room.state
    if player.id in state.applicants:
        return forget_applicant(room, player.id)
    if room.phase == "waiting":
        return turn_all_away(room, "host_left")
    other = 1 - state.players.index(player.id)
    room.send(state.players[other], "info", "Tu oponente se ha desconectado")
    if room.phase == "playing":
        # Whoever tires of waiting for an absent opponent has not given up.
        if not match.has_waited(room, 1 - other):
            match.end(room, other, "forfeit")
        else:
            match.end(room, None, "abandoned")
    elif room.phase == "choosing":
        state.first = state.turn = 0
        wait_for_guest(room, room.players[state.players[other]], state.secrets[other])
    return None


@game.on_rematch
def rematch(room: Room) -> None:
    state = room.state
    state.secrets, state.moves, state.guesses = ["", ""], "", (0, 0)
    state.timeouts, state.winner, state.reason = 0, None, ""
    state.first = state.turn = 1 - state.first
    start_choosing(room)
