import pytest

from tests.support.observe import eventually


@pytest.fixture
async def empty_lobby(topology, http):
    """The public rooms of earlier tests close a moment after those tests end."""

    async def listed():
        async with http.get(f"{topology.urls[0]}/api/lobby?game=pica") as response:
            return (await response.json())["items"]

    await eventually(listed, [])
