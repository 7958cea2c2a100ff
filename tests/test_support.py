"""What keeps the suite quick."""

import psutil

from tests.support.forks import SERVER


async def test_a_deployments_processes_are_forks_and_do_not_import_everything_anew(deploy):
    [service] = (await deploy()).services
    assert str(SERVER) in psutil.Process(service.pid).cmdline()
