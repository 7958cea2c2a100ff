from tests.support import pica
from tests.support.observe import status

RECOVERY = {"auth": {"recovery": True}}
BROWSER = {"headers": {"User-Agent": "Mozilla/5.0"}}


async def pair(players, **options):
    return [await players.stock(**RECOVERY, **options) for _ in range(2)]


async def expect_first_guess(host, guest):
    """The host's "5867" has counted, once."""
    await pica.expect_result(host, guest, side=0, number=1, digits="5867", fijas=1, picas=3)
    await pica.expect_turn(guest, host)
    assert len((await host.view())["state"]["moves"]) == 1


async def health(service):
    return await status(f"{service.admin_url}/healthz"), await status(f"{service.admin_url}/readyz")


async def until_away(spectator, away):
    """Wait for a view in which the first player is away, or is not."""
    while (await spectator.until("salas:view"))["players"][0]["away"] != away:
        pass
