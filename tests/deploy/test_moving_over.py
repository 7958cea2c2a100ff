"""The recipes under "Moving over" in docs/games, run as they are written, but on free loopback ports."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from salas_cli.launcher import Process, free_port
from salas_cli.launcher.deployment import environment, salas_program
from tests.deploy.edge import haproxy, start_edge
from tests.deploy.tools import run
from tests.support import battlecards, pica, sketchrace
from tests.support.observe import eventually, status
from tests.support.stock import UPGRADE

GAMES = Path(__file__).parents[2] / "docs" / "games"


def recipe(game, replacements):
    """The section's blocks of code, with this test's addresses in place of the examples."""
    section = (GAMES / f"{game}.md").read_text().partition("## Moving over")[2].partition("\n## ")[0]
    replacements = {"0.0.0.0": "127.0.0.1"} | replacements
    examples = "|".join(map(re.escape, replacements))
    section = re.sub(examples, lambda found: str(replacements[found[0]]), section)
    return [dedent(block) for block in re.findall(r"```\w+\n(.*?) *```", section, re.DOTALL)]


@pytest.fixture
async def start(launcher, tmp_path):
    """Runs a recipe's command, until `url` answers."""
    processes = []

    async def start(command, url):
        name, *arguments = shlex.split(command)
        program = {"salas": salas_program, "haproxy": haproxy}[name]()
        folder, env = launcher.new_folder(name), environment({"admin_port": free_port()})
        process = Process(folder.name, [program, *arguments], folder, env=env, cwd=tmp_path)
        processes.append(launcher.spawn(process))
        await eventually(lambda: status(f"{url}/ping"), 200, timeout=60)
        return process

    yield start
    for process in processes:
        await process.kill()


@pytest.fixture
async def old_backend():
    """Battlecards' login, as far as a browser can tell."""

    async def log_in(request):
        return web.json_response(
            {"token": f"{request.match_info['action']} {(await request.json())['username']}"}
        )

    async def preflight(_request):
        return web.Response(status=204, headers={"Access-Control-Allow-Origin": "*"})

    app = web.Application()
    app.add_routes([web.post("/api/auth/{action}", log_in), web.options("/api/auth/{action}", preflight)])
    async with TestServer(app, host="127.0.0.1", port=free_port()) as server:
        yield server.port


async def test_pica(start, clients, http, tmp_path):
    (folder := tmp_path / "path/to/client").mkdir(parents=True)
    (folder / "index.html").write_text("The old page")
    url = f"http://127.0.0.1:{(port := free_port())}"
    [salas] = recipe("pica", {"9090": port})
    await start(salas, url)

    async with http.get(url) as page:
        assert await page.text() == "The old page"
    assert await status(f"{url}/socket.io/socket.io.js") == 200
    await pica.play(
        *[await clients.stock(url, transports=UPGRADE, headers={"Origin": url}) for _ in range(2)]
    )


@pytest.mark.parametrize("before", ["http://localhost:4000", "https://old.example.com"])
async def test_sketchrace(start, clients, http, tmp_path, before):
    page = tmp_path / "app/(routes)/room/[roomId]/page.jsx"
    page.parent.mkdir(parents=True)
    page.write_text(f'const socket = io("{before}");\n')
    url = f"http://127.0.0.1:{(port := free_port())}"
    salas, edit = recipe("sketchrace", {"9090": port, "https://play.example.com": url})
    await start(salas, url)
    await run("sh", "-c", edit, cwd=tmp_path)
    assert page.read_text() == f'const socket = io("{url}");\n'

    site = {"Origin": "https://sketch.example.com"}
    async with http.get(f"{url}/socket.io/?EIO=4&transport=polling", headers=site) as handshake:
        assert handshake.headers["Access-Control-Allow-Origin"] in (site["Origin"], "*")
    ana, ben = [await clients.stock(url, transports=UPGRADE, headers=site) for _ in range(2)]
    ana.emit("start-game", await sketchrace.gather(Ana=ana, Ben=ben))
    await sketchrace.pick(ana, "zeppelin", ben)
    sketchrace.say(ben, "zeppelin")
    assert set(await ana.until("scores-update")) == {"Ana", "Ben"}


@pytest.mark.parametrize("through_the_edge", [False, True])
async def test_battlecards(start, launcher, deploy, old_backend, clients, http, tmp_path, through_the_edge):
    public, port = free_port(), free_port()
    url, salas_server = f"http://127.0.0.1:{public}", f"127.0.0.1:{port}"
    salas, config, proxy = recipe("battlecards", {"9090": port, "3001": public, "3002": old_backend})
    if through_the_edge:
        gateways = (await deploy(trusted_proxies="127.0.0.1")).gateways
        edge = await start_edge(launcher, gateways, EDGE_BALANCERS="127.0.0.1")
        config = config.replace(salas_server, f"127.0.0.1:{edge.port} send-proxy")
    else:
        await start(salas, f"http://{salas_server}")
    (tmp_path / "battlecards.cfg").write_text(config)
    await start(proxy, url)

    for action in ("register", "login"):
        async with http.options(f"{url}/api/auth/{action}") as preflight:
            assert preflight.status == 204
        async with http.post(f"{url}/api/auth/{action}", json={"username": "ana"}) as answer:
            assert await answer.json() == {"token": f"{action} ana"}
    host, guest = [await clients.stock(url, transports=UPGRADE) for _ in range(2)]
    await host.upgraded()
    await battlecards.seat(host, guest)
    await battlecards.relay(host, guest, {"type": "play_card"})
    if through_the_edge:
        await edge.close()
