"""A spectator cannot use up what the players need."""

from tests.support import pica


async def test_a_spectator_who_floods_is_refused_and_play_goes_on(deploy, clients):
    deployment = await deploy(max_log_bytes=40_000)
    host, guest, spectator = await clients.on(deployment).many(3)
    spectator.emit("salas:watch", {"game": "pica", "code": await pica.start(host, guest)})
    await spectator.expect("salas:view")
    for _ in range(100):
        spectator.emit("salas:view")
        if (answer := await spectator.next()).name == "error":
            break
    assert answer.data == "La sala tiene demasiados datos"
    await pica.finish(host, guest)
