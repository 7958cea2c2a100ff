"""With the operator's token, a load test is safe to aim at production."""

import pytest

from tests.support.observe import eventually

TOKEN = "a-token-for-load-tests"


@pytest.fixture
async def production(deploy):
    return await deploy(loadtest_token=TOKEN, api_private_matches="on")


async def items(http, deployment, path):
    async with http.get(deployment.urls[0] + path, raise_for_status=True) as response:
        return (await response.json())["items"]


async def test_only_the_token_lifts_the_limits_for_an_address(loadtest, deploy):
    production = await deploy(loadtest_token=TOKEN, creations_per_minute=2)
    exempt = (await loadtest(production.urls, "--rooms 10 --duration 2", SALAS_LOADTEST_TOKEN=TOKEN)).report
    assert exempt["errors"] == {}
    assert exempt["latency_ms"]["seating"]["count"] >= 10

    limited = (await loadtest(production.urls, "--rooms 10 --duration 2")).report
    assert "Demasiadas salas nuevas" in limited["errors"]["refused"]["example"]


async def test_a_wrong_token_stops_the_tester_before_it_plays(loadtest, production):
    result = await loadtest(production.urls, "--token mistyped")
    assert (result.status, result.stdout) == (1, "")
    assert "SALAS_LOADTEST_TOKEN" in result.stderr
    assert "mistyped" not in result.stderr


async def test_its_players_never_take_a_person_who_waits(loadtest, production, clients):
    people = clients.on(production)
    host, queued = await people.stock(), await people.stock()
    host.emit("crearSala", {"publica": True})
    await host.until("salaCreada")
    queued.emit("salas:quick-match", {"game": "pica"})
    await queued.until("salas:queued")

    result = await loadtest(production.urls, f"--token {TOKEN} --rooms 16 --matchmade 1 --duration 2")
    assert result.report["errors"] == {}
    assert result.report["latency_ms"]["matchmaking"]["count"] >= 16
    assert TOKEN not in result.stdout + result.stderr

    # Both are still waiting, and the next people get them.
    guest, rival = await people.stock(), await people.stock()
    guest.emit("buscarSala")
    rival.emit("salas:quick-match", {"game": "pica"})
    for person in (host, guest, queued, rival):
        await person.until("salaLista")


async def test_people_never_find_its_players(production, clients, http):
    people = clients.on(production)
    tester, colleague = (
        await people.stock(auth={"loadtest": TOKEN}),
        await people.stock(auth={"loadtest": TOKEN}),
    )
    tester.emit("crearSala", {"publica": True})
    await tester.until("salaCreada")

    person = await people.stock()
    person.emit("buscarSala")
    await person.expect("info", "No hay salas públicas disponibles")
    assert await items(http, production, "/api/lobby?game=pica") == []

    colleague.emit("buscarSala")
    await tester.until("salaLista")


async def test_its_games_leave_no_history(loadtest, production, http):
    marked = (await loadtest(production.urls, f"--token {TOKEN} --matchmade 0.5 --duration 3")).report
    assert marked["games_finished"]["pica"] > 0

    # An ordinary game, played later, shows when the history has caught up.
    ordinary = (await loadtest(production.urls, "--rooms 1 --turns 10000")).report
    assert ordinary["games_finished"]["pica"] == 0

    async def were_left():
        """Its players leave at once, so either may be seen to go first, or both together."""
        matches = await items(http, production, "/api/matches?game=pica")
        return [match["reason"] in ("forfeit", "abandoned") for match in matches]

    await eventually(were_left, [True])
