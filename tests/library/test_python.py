"""What only the Python client has: its package, its way to wait and to cancel, and the manual's bot."""

import asyncio
import re
import subprocess
import sys

import pytest

from salas_client import Interrupted, connect
from tests.library.conftest import SETTINGS
from tests.support.observe import eventually
from tests.workbench.tools import ROOT, new_project

BOT = re.search(r"```python\n(.*?)```", (ROOT / "docs/python-client.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
async def url(deploy_for_module):
    return (await deploy_for_module(**SETTINGS)).gateways[0].url


async def test_the_manuals_bot_plays_a_match_through_a_killed_gateway(deploy, servers, proxy_to, tmp_path):
    assert len(BOT.splitlines()) < 20
    deployment = await deploy(servers, gateway=2, game=new_project(tmp_path) / "game.py")
    doomed, other = deployment.gateways
    proxy = await proxy_to(doomed)
    command = sys.executable, "-X", "dev", "-c", BOT.replace("http://localhost:9090", proxy.url)
    bot = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    try:
        async with connect(other.url) as client:
            room = await client.quick_match("bids")
            proxy.target = other.port
            async for view in room.views():
                if view["phase"] == "over":
                    break
                if view["state"]["maxBid"] is not None:
                    if view["state"]["round"] == 2:
                        await doomed.kill()
                    await room.send("bid", 1)
            output, _ = await bot.communicate()
    finally:
        if bot.returncode is None:
            bot.kill()
    assert (bot.returncode, output.decode()) == (0, f"{view['result']['players']}\n")
    assert (view["result"]["reason"], len(view["state"]["revealed"])) == ("wins", 3)


async def test_a_timeout_leaves_the_queue_and_does_not_take_a_send_back(url):
    async with connect(url) as ana, connect(url) as ben:
        heard = asyncio.Queue()
        ana.on_any(lambda event, _: heard.put_nowait(event))
        search = asyncio.create_task(ana.quick_match("tally"))
        while await heard.get() != "salas:queued":
            pass
        search.cancel()
        assert await heard.get() == "salas:cancelled"

        room = await ana.create("tally")
        await ben.join("tally", room.code)
        room.send("add", 1).cancel()
        assert await room.send("add", 2) == {"count": 2}
        with pytest.raises(TypeError, match="not set"):
            room.send("echo", {1})
    with pytest.raises(Interrupted, match="closed"):
        await room.send("add", 3)


async def test_events_wait_for_a_first_listener_and_views_end_with_the_seat(url):
    async with connect(url) as ana, connect(url) as watcher:
        room = await ana.create("tally")
        await room.send("pin", "a stroke")
        watched, pinned = await watcher.watch("tally", room.code), []

        async def listen(text):
            pinned.append(text)

        watched.on("pinned", listen)
        await eventually(lambda: pinned, ["a stroke"])
        room.send("add", 7), room.send("finish")
        assert [view["state"] async for view in watched.views()][-1] == [7]
        assert watched.ended == "room_closed"


@pytest.mark.long
def test_it_installs_without_the_server(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    python = tmp_path / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", ROOT / "clients/python"], check=True)
    script = "import importlib.util, salas_client; assert not importlib.util.find_spec('salas')"
    subprocess.run([python, "-I", "-c", script], check=True)
