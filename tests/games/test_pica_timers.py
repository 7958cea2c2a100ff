"""A timer stops when its reason ends, so its rule need not check that it still applies."""

from tests.games.scenes import pica_users


def test_a_player_who_is_back_is_no_longer_waited_for():
    arena, ana, _ = pica_users(tiempoTurno=300)
    ana.drop()
    ana.come_back()
    arena.advance(400)
    assert ana.view["phase"] == "playing"


def test_nobody_is_waited_for_once_the_match_is_over():
    arena, ana, ben = pica_users(tiempoTurno=300)
    ben.drop()
    ana.send("guess", "5678")
    arena.advance(400)
    assert ana.view["state"]["reason"] == "guessed"


def test_no_secret_is_late_once_the_guest_has_left():
    arena, ana, ben = pica_users(secrets=False)
    ana.send("secret", "1234")
    ben.leave()
    arena.advance(200)
    assert ana.view["phase"] == "waiting"
