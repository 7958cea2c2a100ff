"""`salas dev`, as a process with real clients."""

import shutil

import aiohttp
import psutil
import pytest

from salas_cli.launcher import free_port
from salas_cli.launcher.ports import listen
from tests.support.observe import eventually
from tests.workbench.tools import salas

PEEK = """
@game.on("peek")
def peek(room: Room, player: Player) -> None:
    room.send(player.id, "peeked", room.state.bids)


@game.on_leave"""


async def seat_two(clients, server):
    ana, ben = [await clients.stock(server.url) for _ in range(2)]
    ana.emit("salas:create")
    ben.emit("salas:join", {"code": (await ana.expect("salas:view"))["code"]})
    await ben.expect("salas:view")
    return ana, ben


async def test_a_save_changes_the_rules_and_keeps_rooms_and_connections(project, dev, clients):
    # Nothing listens there, and the server is ready all the same.
    nowhere = f"127.0.0.1:{free_port()}"
    server = await dev(
        project,
        "--game-settings",
        "bids.seconds=600",
        SALAS_REDIS_URL=f"redis://{nowhere}",
        SALAS_AMQP_URL=f"amqp://{nowhere}",
    )
    game = project / "game.py"
    ana, ben = await seat_two(clients, server)
    ana.emit("bid", 13)
    ana.emit("bid", 1)
    assert (await ana.expect("salas:error"))["code"] == "not_your_turn"

    await server.save(game, "\n@game.on_leave", PEEK)
    ben.emit("peek")
    await ben.expect("peeked", {ana.id: 13})

    await server.save(game, "def peek(", "def peek((", "The last good rules go on")
    assert "SyntaxError" in server.process.log() and "def peek((" in server.process.log()
    await server.save(game, "def peek((", "def peek(")
    await server.save(game, '"bids", State', '"other", State', "another name or namespace")
    ben.emit("peek")
    await ben.expect("peeked", {ana.id: 13})
    await server.save(game, '"other", State', '"bids", State')

    await server.save(game, '"peeked", room.state.bids', '"peeked", room.state.bids["the message"]')
    ben.emit("peek")
    assert (await ben.expect("salas:error"))["code"] == "rule_error"
    await server.prints("the message")

    ben.emit("bid", 2)
    await ana.expect("revealed", {ana.id: 13, ben.id: 2})
    assert await server.process.stop() == 0


async def test_every_module_of_a_package_is_reloaded(project, dev, clients):
    package = project / "studio"
    package.mkdir()
    (package / "numbers.py").write_text("COINS = 20\n")
    rules = (project / "game.py").read_text().replace("COINS = 20", "from studio.numbers import COINS")
    (package / "rules.py").write_text(rules)
    server = await dev(project, "studio.rules", PYTHONPATH=str(project))

    await server.save(package / "numbers.py", "20", "20 / 0", "ZeroDivisionError: division by zero")
    await server.save(package / "numbers.py", "20 / 0", "30")
    package.rename(project / "away")
    await server.prints("No module named")
    shutil.copytree(project / "away", project / "back").rename(package)
    await eventually(lambda: server.process.log().count("Reloaded"), 2)
    await server.save(package / "numbers.py", "30", "40")
    _, ben = await seat_two(clients, server)
    ben.emit("salas:view")
    assert (await ben.expect("salas:view"))["state"]["maxBid"] == 40


async def test_modules_beside_the_game_are_found_and_watched_from_their_first_import(project, dev, clients):
    game = (project / "game.py").rename(project / "rules.py")
    (project / "shared.py").write_text("raise RuntimeError('this hid a package of Salas')\n")
    server = await dev(project, "--game", "rules.py")

    await server.save(game, "COINS = 20", "import shared\nfrom prices import COINS", "No module named")
    (project / "prices.py").write_text("COIN = 30\n")
    await server.prints("cannot import name 'COINS'")
    await server.save(project / "prices.py", "COIN", "COINS")

    (project / "spying.py").write_text("from rules import Player, Room, game\n" + PEEK.rpartition("@")[0])
    await server.save(game, "@game.on_leave", "import spying\n@game.on_leave")
    ana, _ = await seat_two(clients, server)
    ana.emit("bid", 30)
    ana.emit("peek")
    await ana.expect("peeked", {ana.id: 30})


async def test_a_new_module_that_lacked_a_name_is_watched(project, dev):
    server = await dev(project)
    (project / "prices.py").write_text("COIN = 30\n")
    await server.save(project / "game.py", "COINS = 20", "from prices import COINS", "cannot import name")
    await server.save(project / "prices.py", "COIN", "COINS")


async def test_the_playground_is_on_loopback_and_obeys_only_its_own_page(project, dev, http):
    # The gateway has another address than the usual, and the playground does not follow it.
    server = await dev(project, "--host", "127.0.0.2")
    sockets = psutil.Process(server.process.pid).net_connections()
    listening = {each.laddr.port: each.laddr.ip for each in sockets if each.status == "LISTEN"}
    assert (listening[server.port], listening[server.playground_port]) == ("127.0.0.2", "127.0.0.1")

    async def save_test(**headers):
        request = {"type": "WriteTest", "name": "../from a page", "save": True}
        return (await http.post(f"{server.playground}/requests", json=request, headers=headers)).status

    renamed = f"other.example:{server.playground_port}"
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": server.url},
        {"Origin": f"http://{renamed}", "Host": renamed},
    ):
        assert await save_test(**headers) == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await http.ws_connect(f"{server.playground}/socket", headers=headers)
    assert list(project.parent.rglob("*from_a_page*")) == []

    assert await save_test(Origin=server.playground) == 200
    assert list(project.parent.rglob("*from_a_page*")) == [project / "test_from_a_page.py"]
    assert "frame-ancestors 'none'" in (await http.get(server.playground)).headers["Content-Security-Policy"]


def test_it_says_why_it_cannot_start(project):
    assert "there is no file game.py" in salas("dev", cwd=project.parent).stderr
    assert "one game at a time" in salas("dev", "--game", "a.py,b.py", cwd=project).stderr
    with listen("127.0.0.1", taken := free_port()):
        assert "in use (see --port)" in salas("dev", "--port", taken, cwd=project).stderr
        ports = ("--port", free_port(), "--playground-port", taken)
        assert "in use (see --playground-port)" in salas("dev", *ports, cwd=project).stderr
    (project / "game.py").write_text("import salas\n\ngame = salas.Game(Undefined)\n")
    failed = salas("dev", "bids", cwd=project.parent)
    assert failed.returncode == 1
    assert "line 3" in failed.stderr and "NameError: name 'Undefined' is not defined" in failed.stderr
