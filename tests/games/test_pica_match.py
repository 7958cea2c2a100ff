from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salas.games.pica import numbers
from salas.testing import Match
from tests.games.scenes import pica_match, pica_room, quiet

MINE, THEIRS = ("turn", {"yourTurn": True}), ("turn", {"yourTurn": False})
SAVED = ("info", "Número secreto guardado")
NOT_FOUR_DIGITS = [
    "1123",
    "123",
    "12345",
    "12a4",
    "١٢٣٤",
    "12²4",
    "1 23",
    "",
    123,
    -123,
    12.5,
    True,
    None,
    [1],
]

number = st.permutations("0123456789").map(lambda digits: "".join(digits[:4]))


def result(side, who, count, digits, fijas, picas):
    fields = ("jugadorId", "jugador", "turno", "intento", "fijas", "picas")
    return ("result", dict(zip(fields, (side, who, count, digits, fijas, picas), strict=True)))


def outcome(winner, reason):
    return ("salas:result", {"winner": winner, "reason": reason, "secrets": ["1234", "5678"]})


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(number, number)
def test_scoring_agrees_with_mastermind(secret, guess):
    black = len(set(enumerate(secret)) & set(enumerate(guess)))
    white = (Counter(secret) & Counter(guess)).total() - black
    assert numbers.score(secret, guess) == (black, white)


def test_the_first_turn_comes_200_ms_after_both_secrets():
    arena, host, guest = pica_room()
    guest.send("secret", " 0123 ")
    host.send("secret", 9876)
    arena.advance(0.199)
    assert host.take() == guest.take() == [SAVED, ("start",)]
    arena.advance(0.001)
    assert (host.take(), guest.take()) == ([MINE], [THEIRS])
    assert guest.view["state"]["secrets"] == [None, "0123"]


def test_a_guess_in_those_200_ms_counts_and_cancels_that_turn():
    arena, host, guest = pica_room()
    host.send("secret", "1234")
    guest.send("secret", "5678")
    quiet(host, guest)
    host.send("guess", "5687")
    arena.advance(1)
    assert host.take() == [result(0, "yo", 1, "5687", 2, 2), THEIRS]
    assert guest.take() == [result(0, "oponente", 1, "5687", 2, 2), MINE]


@pytest.mark.parametrize("value", NOT_FOUR_DIGITS)
def test_anything_but_four_different_ascii_digits_is_refused(value):
    _, host, _ = pica_room()
    host.send("secret", value)
    host.send("guess", value)
    assert host.take() == [
        ("error", "El número debe tener 4 cifras diferentes"),
        ("error", "El intento debe tener 4 cifras distintas"),
    ]


def test_the_errors_of_a_guess_in_their_order():
    _, host, guest = pica_room()
    guest.send("guess", "bad")
    host.send("guess", "5678")
    guest.send("secret", "5678")
    host.send("guess", "5678")
    host.send("secret", "1234")
    host.send("guess", "5678")
    host.send("guess", "bad")
    guest.send("guess", "bad")
    assert guest.payloads("error") == ["No es tu turno"] * 2
    assert host.payloads("error") == [
        "El oponente aún no ha elegido su número",
        "Primero elige tu número secreto",
        "El juego ya terminó",
    ]


def test_each_player_sees_the_win_from_their_own_side_and_the_match_is_recorded():
    arena, host, guest = pica_match()
    host.send("guess", "9012")
    guest.send("guess", " 4321 ")
    host.send("guess", 5690)
    host.assert_never_saw("5678")
    guest.assert_never_saw("1234")
    quiet(host, guest)
    guest.send("guess", "1234")
    arena.advance(1000)
    assert guest.take() == [result(1, "yo", 2, "1234", 4, 0), outcome(1, "guessed")]
    assert host.take() == [result(1, "oponente", 2, "1234", 4, 0), outcome(1, "guessed")]
    moves = [(0, "9012", 0, 0), (1, "4321", 0, 4), (0, "5690", 2, 0), (1, "1234", 4, 0)]
    moves = [dict(zip(("side", "digits", "fijas", "picas"), move, strict=True)) for move in moves]
    replay = {"secrets": ["1234", "5678"], "first": 0, "moves": moves}
    assert arena.matches == [Match({"host": 2, "guest": 1}, "guessed", replay, rated=True)]


def test_a_secret_changes_before_the_start_and_not_after():
    _, host, guest = pica_room()
    host.send("secret", "9876")
    host.send("secret", "1234")
    guest.send("secret", "5678")
    host.send("secret", "4321")
    assert host.take()[-1] == ("error", "No puedes cambiar tu número después de empezar")
    assert host.view["state"]["secrets"] == ["1234", None]


def test_only_the_player_on_turn_passes_and_no_guess_is_counted():
    _, host, guest = pica_match()
    guest.send("pasarTurnoPorTiempo")
    host.send("pasarTurnoPorTiempo")
    assert (host.take(), guest.take()) == ([THEIRS], [MINE])
    guest.send("pasarTurnoPorTiempo")
    host.send("guess", "9012")
    assert host.payloads("result")[0]["turno"] == 1


@pytest.mark.parametrize("client_is_early_by", [0, 0.001])
def test_the_two_clocks_pass_a_turn_once(client_is_early_by):
    arena, host, guest = pica_match(tiempoTurno=5)
    arena.advance(5 - client_is_early_by)
    host.send("pasarTurnoPorTiempo")
    arena.advance(4.999)
    assert (host.take(), guest.take()) == ([THEIRS], [MINE])


def test_no_turn_passes_before_the_start_or_after_the_end():
    arena, host, guest = pica_room()
    host.send("pasarTurnoPorTiempo")
    arena.advance(1000)
    host.send("secret", "1234")
    guest.send("secret", "5678")
    host.send("guess", "5678")
    host.send("pasarTurnoPorTiempo")
    arena.advance(1000)
    assert host.payloads("turn") == guest.payloads("turn") == []


def test_ten_timeouts_in_a_row_abandon_the_game():
    arena, host, guest = pica_match(tiempoTurno=1)
    arena.advance(9)
    guest.send("guess", "9012")
    quiet(host)
    arena.advance(100)
    abandoned = [("info", "Partida abandonada por inactividad"), outcome(None, "abandoned")]
    assert host.take() == [THEIRS, MINE] * 4 + [THEIRS, *abandoned]
    assert [(match.ranks, match.rated) for match in arena.matches] == [({"host": 1, "guest": 1}, False)]


def test_an_outage_costs_nobody_a_turn():
    arena, host, _ = pica_match(tiempoTurno=5)
    arena.advance(2)
    arena.outage(60)
    arena.advance(2.999)
    assert host.take() == []
    arena.advance(0.001)
    assert host.take() == [THEIRS]


def test_leaving_a_started_game_forfeits_it():
    arena, host, guest = pica_match()
    host.leave()
    assert guest.take() == [("info", "Tu oponente se ha desconectado"), outcome(1, "forfeit")]
    guest.leave()
    assert [match.ranks for match in arena.matches] == [{"host": 2, "guest": 1}]


def test_the_clock_runs_for_a_player_who_is_away_until_the_seat_is_lost():
    arena, host, guest = pica_match(tiempoTurno=20)
    host.drop()
    arena.advance(29.999)
    assert guest.take() == [MINE]
    arena.advance(0.001)
    assert guest.take()[-1] == outcome(1, "forfeit")


def test_resigning():
    arena, host, guest = pica_match()
    guest.send("salas:resign")
    assert host.take() == [("info", "Tu oponente se ha rendido"), outcome(0, "resigned")]
    host.send("salas:resign")
    assert host.take() == [("error", "No hay ninguna partida en curso")]
    assert len(arena.matches) == 1


def test_a_rematch_needs_both_and_the_other_player_moves_first():
    arena, host, guest = pica_match()
    host.send("guess", "5678")
    quiet(host, guest)
    host.send("salas:rematch")
    host.send("salas:rematch")
    assert guest.take() == [("salas:rematch", {"by": "host"})]
    assert guest.view["rematch"] == ["host"]
    guest.send("salas:rematch")
    assert [event for event, _ in guest.take()] == ["salas:rematch", "info", "salaLista"]
    host.send("secret", "2468")
    guest.send("secret", "1357")
    arena.advance(0.2)
    guest.send("guess", "9012")
    assert guest.take()[2:] == [MINE, result(1, "yo", 1, "9012", 0, 1), THEIRS]
    guest.assert_never_saw("2468")


def test_no_rematch_during_a_game_or_without_the_opponent():
    _, host, guest = pica_match()
    host.send("salas:rematch")
    guest.leave()
    host.send("salas:rematch")
    assert host.payloads("error") == ["Eso no está disponible aquí"] * 2


def test_a_spectator_sees_the_moves_and_the_secrets_only_at_the_end():
    arena, host, guest = pica_match()
    fan = arena.connect("fan")
    fan.send("salas:watch", {"code": host.code.lower()})
    host.send("guess", "5687")
    assert fan.take()[-1][1]["state"]["moves"] == [{"side": 0, "digits": "5687", "fijas": 2, "picas": 2}]
    for event in ("guess", "secret", "salas:resign", "salas:rematch", "salas:add-bot"):
        fan.send(event, "9012")
        assert fan.take() == [("error", "Los espectadores no pueden jugar")]
    fan.assert_never_saw("1234")
    fan.assert_never_saw("5678")
    guest.send("salas:resign")
    assert fan.view["state"]["secrets"] == ["1234", "5678"]
