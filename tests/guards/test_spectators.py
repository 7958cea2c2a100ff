"""A spectator cannot use up what the players need."""

from tests.support import pica


async def test_a_spectator_who_floods_is_refused_and_play_goes_on(deploy, clients):
    deployment = await deploy(max_log_bytes=40_000)
    host, guest, spectator = await clients.on(deployment).many(3)
    spectator.emit("salas:watch", {"game": "pica", "code": await pica.start(host, guest)})
    await spectator.expect("salas:view")
    for _ in range(200):
        spectator.emit("guess", "1234")
        if (answer := await spectator.expect("error")) != "Los espectadores no pueden jugar":
            break
    assert answer == "La sala tiene demasiados datos"
    await spectator.view()
    await pica.finish(host, guest)
