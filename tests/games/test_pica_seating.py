import re

import pytest

from salas.games.pica import game
from salas.testing import Arena
from tests.games.scenes import pica_match, pica_room, quiet

FULL = ("error", "La sala ya está llena")
NOT_FOUND = ("error", "Sala no encontrada")
NONE_OPEN = ("info", "No hay salas públicas disponibles")
REMOVED = ("salas:left", {"reason": "removed"})


@pytest.fixture
def arena():
    return Arena(game)


def hosting(arena, id="host", flags=(), **options):
    host = arena.connect(id, flags=flags)
    host.send("crearSala", options)
    host.take()
    return host


def joining(arena, code, id="guest"):
    guest = arena.connect(id)
    guest.send("unirseSala", code)
    return guest


def ready(number, code, seconds=60):
    return [
        ("info", f"Conectado como Jugador {number}"),
        ("salaLista", {"jugador": number, "sala": code, "tiempoTurno": seconds}),
    ]


def test_creating_and_joining_with_a_pasted_code(arena):
    host = arena.connect("host")
    host.send("crearSala")
    assert re.fullmatch("[A-Z0-9]{6}", host.code)
    assert host.take() == [
        ("salaCreada", {"codigo": host.code}),
        ("info", "Sala creada. Esperando jugador..."),
    ]
    guest = joining(arena, f" {host.code.lower()}\n")
    assert (host.take(), guest.take()) == (ready(1, host.code), ready(2, host.code))


@pytest.mark.parametrize(
    ("given", "seconds"), [(None, 60), ("", 60), (0, 60), ("0", 60), (1, 1), (" 30 ", 30), (86_400, 86_400)]
)
def test_turn_times(arena, given, seconds):
    host = hosting(arena, tiempoTurno=given)
    assert joining(arena, host.code).take() == ready(2, host.code, seconds)


@pytest.mark.parametrize("given", [-1, 86_401, 0.5, "soon", True, [], "٣"])
def test_a_bad_turn_time_opens_no_room(arena, given):
    host = hosting(arena, tiempoTurno=given)
    assert host.code is None
    assert "de 1 a 86400" in host.payloads("error")[0]


def test_a_refused_entry_keeps_the_old_seat_and_an_accepted_one_leaves_it():
    arena, host, guest = pica_match()
    loner = hosting(arena, "loner")
    code = loner.code
    loner.send("unirseSala", host.code)
    loner.send("unirseSala", "NOROOM")
    assert (loner.take(), loner.code) == ([FULL, NOT_FOUND], code)
    guest.send("unirseSala", code)
    assert host.take()[0] == ("info", "Tu oponente se ha desconectado")


def test_the_host_may_choose_a_secret_before_the_guest_arrives(arena):
    host = hosting(arena)
    host.send("secret", "1234")
    joining(arena, host.code).send("secret", "5678")
    assert host.take()[-1] == ("start",)


def test_searching_finds_the_oldest_public_room_and_never_ones_own(arena):
    hosting(arena, "private")
    older = hosting(arena, "older", publica=True)
    older.send("buscarSala")
    older.send("unirseSala", older.code)
    assert older.take() == [NONE_OPEN]
    newer = hosting(arena, "newer", publica=True)
    seekers = [arena.connect(f"seeker{number}") for number in range(3)]
    for seeker in seekers:
        seeker.send("buscarSala")
    assert [seeker.take() for seeker in seekers] == [ready(2, older.code), ready(2, newer.code), [NONE_OPEN]]


def test_a_room_is_not_offered_while_its_host_is_away(arena):
    host = hosting(arena, publica=True, tiempoTurno=15)
    host.drop()
    assert arena.lobby == {}
    host.come_back()
    assert arena.lobby == {host.code: {"tiempoTurno": 15}}


def test_before_the_start_the_room_reopens_with_whoever_stayed_as_host():
    arena, host, guest = pica_room(publica=True)
    host.send("secret", "1234")
    host.leave()
    assert guest.take() == [("info", "Tu oponente se ha desconectado")]
    newcomer = arena.connect("newcomer")
    newcomer.send("buscarSala")
    assert (guest.take(), newcomer.take()) == (ready(1, guest.code), ready(2, guest.code))
    assert guest.view["state"]["ready"] == [False, False]
    assert arena.matches == []


def test_nobody_inherits_a_game_under_way_and_an_empty_room_is_deleted():
    arena, host, guest = pica_match(publica=True)
    code = host.code
    guest.leave()
    assert arena.lobby == {}
    assert joining(arena, code, "heir").take() == [FULL]
    host.leave()
    assert joining(arena, code, "heir").take() == [NOT_FOUND]


def test_game_events_outside_a_room_are_ignored(arena):
    stranger = arena.connect("stranger")
    stranger.send("guess", "1234")
    assert stranger.take() == []


@pytest.fixture
def applied(arena):
    host = hosting(arena, flags=["approval"], publica=True, requiereAprobacion=True)
    guest = joining(arena, host.code)
    assert host.take() == [("solicitudUnion", {"id": "guest"})]
    assert guest.take() == [("info", "Esperando la aprobación del anfitrión...")]
    assert arena.lobby == {}
    return host, guest


def test_the_host_accepts_one_and_the_rest_are_turned_away(arena, applied):
    host, guest = applied
    other = joining(arena, host.code, "other")
    quiet(host, other)
    host.send("responderUnion", {"id": "guest", "aceptar": True})
    arena.advance(60)
    assert (host.take(), guest.take()) == (ready(1, host.code), ready(2, host.code))
    assert other.take() == [FULL, REMOVED]


def test_the_host_refuses(applied):
    host, guest = applied
    host.send("responderUnion", {"id": "guest", "aceptar": False})
    assert guest.take() == [("error", "El anfitrión rechazó tu solicitud"), REMOVED]


def test_thirty_seconds_of_silence_are_a_refusal(arena, applied):
    host, guest = applied
    arena.advance(29.999)
    assert guest.take() == []
    arena.advance(0.001)
    assert guest.take() == [("error", "El anfitrión no respondió a tu solicitud"), REMOVED]
    host.send("responderUnion", {"id": "guest", "aceptar": True})
    assert host.take() == [("error", "La solicitud ya no está pendiente")]


def test_an_applicant_can_do_nothing(applied):
    host, guest = applied
    host.send("secret", "1234")
    host.take()
    guest.send("responderUnion", {"id": "guest", "aceptar": True})
    guest.send("secret", "5678")
    guest.send("salas:add-bot")
    assert [event for event, _ in guest.take()] == ["error"] * 3
    assert host.take() == []
    guest.assert_never_saw("1234")


def test_applicants_do_not_outlast_the_host(applied):
    host, guest = applied
    host.leave()
    assert guest.take() == [NOT_FOUND, REMOVED]


def test_an_applicant_who_leaves_is_forgotten(arena, applied):
    host, guest = applied
    guest.leave()
    arena.advance(60)
    assert (host.take(), host.view["state"]["applicants"]) == ([], [])


def test_a_host_who_could_not_answer_is_told_that_approval_is_off(arena):
    host = hosting(arena, requiereAprobacion=True)
    assert "no está activa" in host.payloads("info")[-1]
    assert joining(arena, host.code).take() == ready(2, host.code)


def test_the_operator_can_turn_approval_on_for_all():
    arena = Arena(game, settings={"approval": "true"})
    host = hosting(arena, requiereAprobacion=True)
    joining(arena, host.code)
    assert host.take() == [("solicitudUnion", {"id": "guest"})]


def test_quick_match_seats_a_pair_in_a_private_room(arena):
    ana, ben = arena.connect("ana"), arena.connect("ben")
    arena.quick_match(ana, ben)
    arena.advance(60)
    assert (ana.take(), ben.take()) == (ready(1, ana.code), ready(2, ana.code))


def test_a_no_show_closes_the_room(arena):
    ana = arena.connect("ana")
    arena.quick_match(ana)
    assert arena.lobby == {}
    arena.advance(8)
    assert ana.take() == [("error", "Tu oponente no llegó"), ("salas:left", {"reason": "no_show"})]


def test_a_rival_who_leaves_before_the_start_is_a_no_show(arena):
    ana, ben = arena.connect("ana"), arena.connect("ben")
    arena.quick_match(ana, ben)
    ben.leave()
    assert ana.take()[-1] == ("salas:left", {"reason": "no_show"})


def test_a_rival_who_leaves_after_the_start_forfeits(arena):
    ana, ben = arena.connect("ana"), arena.connect("ben")
    arena.quick_match(ana, ben)
    ana.send("secret", "1234")
    ben.send("secret", "5678")
    ben.leave()
    assert ana.view["state"]["reason"] == "forfeit"


def test_a_paired_room_keeps_its_second_seat_for_the_rival(arena):
    ana, stranger = arena.connect("ana"), arena.connect("stranger")
    arena.quick_match(ana)
    ana.send("salas:add-bot", {"level": None})
    stranger.send("unirseSala", ana.code)
    assert ana.take() == [("error", "Eso no está disponible aquí")]
    assert stranger.take() == [("error", "La sala ya está llena")]


def test_a_no_show_does_not_queue_a_spectator(arena):
    ana, spectator = arena.connect("ana"), arena.connect("spectator")
    arena.quick_match(ana)
    spectator.send("salas:watch", {"game": "pica", "code": ana.code})
    arena.advance(8)
    assert spectator.take()[-1] == ("salas:left", {"reason": "room_closed"})


def test_a_game_cannot_go_on_for_ever(arena, monkeypatch):
    monkeypatch.setattr("salas.games.pica.match.MAX_GUESSES", 2)
    ana, ben = arena.connect("ana"), arena.connect("ben")
    arena.quick_match(ana, ben)
    for player in (ana, ben):
        player.send("secret", "1234")
    for player in (ana, ben, ana, ben):
        player.send("guess", "5678")
    assert [match.reason for match in arena.matches] == ["abandoned"]
