import pytest

from salas_cli.launcher import salas_program
from tests.doctor.steps import with_clock
from tests.support import pica
from tests.support.observe import eventually


@pytest.fixture
def readiness(http):
    async def readiness(service):
        try:
            async with http.get(f"{service.admin_url}/readyz") as response:
                return await response.text()
        except OSError:
            return None

    return readiness


async def test_only_the_gateway_whose_clock_is_wrong_stops_being_ready(deploy, servers, readiness, clients):
    deployment = await deploy(servers)
    await deployment.spawn("rooms", [*with_clock(300), salas_program()]).wait_ready()
    behind, ahead = (
        deployment.spawn("gateway", [*with_clock(offset), salas_program()]) for offset in (-90, 90)
    )
    await eventually(lambda: readiness(ahead), "this machine's clock is 90 s ahead\n")
    await eventually(lambda: readiness(behind), "this machine's clock is 90 s behind\n")
    await pica.create(await clients.ws(deployment.urls[0]))
    assert await readiness(deployment.gateways[0]) == "ready\n"
