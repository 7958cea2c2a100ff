"""Saying no: the exception that a rule raises, and the texts of the refusals that Salas makes itself."""

from collections.abc import Mapping
from types import MappingProxyType

MAX_ERROR_LENGTH = 1000


class Refusal(Exception):
    """Raised by a rule to undo all that it did and tell the sender why."""

    def __init__(self, message: str, code: str = "refused") -> None:
        super().__init__(message)
        self.message = str(message)
        self.code = str(code)


class TaskError(Exception):
    """Why a task has no result. A task may raise one itself, to fail without being tried again."""

    def __init__(self, message: str, cause: str = "exception") -> None:
        super().__init__(message)
        self.message = str(message)[:MAX_ERROR_LENGTH].encode(errors="replace").decode()
        self.cause = cause
        """`exception`, `timeout` or `crash`."""


_TEXTS = {
    "no_room": ("Room not found", "Sala no encontrada"),
    "room_full": ("The room is full", "La sala ya está llena"),
    "none_open": ("No public room is open", "No hay salas públicas disponibles"),
    "room_closed": ("The room has been closed", "La sala se ha cerrado"),
    "room_lost": ("The server has lost this room", "El servidor perdió esta sala"),
    "room_failed": ("The room was closed after repeated errors", "La sala se cerró por errores repetidos"),
    "room_idle": ("The room was closed for inactivity", "La sala se cerró por inactividad"),
    "seat_lost": ("You were away too long and lost your seat", "Estuviste ausente y perdiste tu lugar"),
    "no_seat": ("You have no seat in this room", "No tienes un lugar en esta sala"),
    "banned": ("You are banned from this server", "Tienes prohibido el acceso a este servidor"),
    "no_show": ("Your opponent did not arrive", "Tu oponente no llegó"),
    "no_first_move": ("A player did not make a first move", "Un jugador no hizo su primera jugada"),
    "inactive": ("You did not make a first move in time", "No hiciste tu primera jugada a tiempo"),
    "called_off": ("A player did not come, or has left", "Un jugador no llegó o se ha ido"),
    "invitation_declined": ("The invitation was declined", "La invitación fue rechazada"),
    "invitation_rate": (
        "You cannot invite this player for now",
        "No puedes invitar a este jugador por ahora",
    ),
    "insufficient_funds": ("There are not enough funds", "No hay fondos suficientes"),
    "party": (
        "That party is full, or is of another size",
        "Ese grupo está lleno o tiene otro tamaño",
    ),
    "too_few": ("There are too few players", "Faltan jugadores"),
    "no_match": ("No match is under way", "No hay ninguna partida en curso"),
    "disqualified": (
        "Your moves kept failing on the server",
        "Tus jugadas fallaron varias veces en el servidor",
    ),
    "too_late": ("That came too late: the game has moved on", "Eso llegó tarde: la partida ya avanzó"),
    "not_your_turn": ("It is not your turn", "No es tu turno"),
    "bad_payload": ("The message is not valid", "El mensaje no es válido"),
    "rule_error": ("The server could not do that", "El servidor no pudo hacer eso"),
    "unavailable": ("That is not available here", "Eso no está disponible aquí"),
    "spectator": ("Spectators cannot play", "Los espectadores no pueden jugar"),
    "barred": ("The host does not let you watch this room", "El anfitrión no te deja ver esta sala"),
    "maintenance": ("No new matches during maintenance", "No hay partidas nuevas durante el mantenimiento"),
    "overloaded": ("The server is busy: try again shortly", "El servidor está ocupado: inténtalo en breve"),
    "message_size": ("The message is too large", "El mensaje es demasiado grande"),
    "nesting": ("The message is nested too deeply", "El mensaje tiene demasiados niveles"),
    "text_length": ("The text is too long", "El texto es demasiado largo"),
    "event_rate": ("Too many messages: slow down", "Demasiados mensajes: ve más despacio"),
    "creation_rate": ("Too many new rooms: wait a minute", "Demasiadas salas nuevas: espera un minuto"),
    "wrong_codes": ("Too many wrong codes: wait a minute", "Demasiados códigos erróneos: espera un minuto"),
    "waiting_commands": ("Too many messages are waiting", "Hay demasiados mensajes en espera"),
    "fair_share": (
        "The server is busy, and you or others at your address are using more than your share",
        "El servidor está ocupado, y tú u otros en tu dirección están usando más de lo que les toca",
    ),
    "room_bytes": ("The room holds too much data", "La sala tiene demasiados datos"),
    "spectators": ("The room has too many spectators", "La sala tiene demasiados espectadores"),
}

ENGLISH: Mapping[str, str] = MappingProxyType({code: pair[0] for code, pair in _TEXTS.items()})
SPANISH: Mapping[str, str] = MappingProxyType({code: pair[1] for code, pair in _TEXTS.items()})
