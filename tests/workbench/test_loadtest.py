"""`salas loadtest --game FILE`."""

import asyncio
import json
import shutil

import pytest

from tests.deploy.tools import Failed, salas
from tests.support.observe import eventually, metric
from tests.workbench.tools import ROOT, edit, new_project

SPADES = ROOT / "examples/spades.py"
BRIEF = ["--rooms", "2", "--ramp", "0", "--think", "0", "--patience", "30", "--json", "-"]


@pytest.fixture(scope="module")
def bids(tmp_path_factory):
    """With bytes in its view, which travel as an attachment."""
    game = new_project(tmp_path_factory.mktemp("Studio")) / "game.py"
    edit(game, "    deadline: float | None\n", '    deadline: float | None\n    picture: bytes = b"png"\n')
    return game


@pytest.fixture(scope="module")
async def url(deploy_for_module, bids):
    deployment = await deploy_for_module(
        game=[bids, SPADES], game_settings="spades.deals=1", rate_limits="off"
    )
    return deployment.gateways[0].url


async def test_the_games_bots_play_whole_matches(url, bids):
    options = ["--game", f"{bids},{SPADES}=1", "--matchmade", "0.3", "--reconnects", "0.05"]
    # Twice as long each time, since a busy machine may not get through a match of 56 moves.
    for seconds in (4, 8, 16, 32):
        report = json.loads(await salas("loadtest", url, *BRIEF, *options, "--duration", str(seconds)))
        if all(report["games_finished"].values()):
            break
    assert report["passed"] and report["errors"] == {}
    assert report["games_finished"].keys() == {"bids", "spades"} and all(report["games_finished"].values())
    assert report["commands"]["spades"]["play"]["confirmed"] >= 52
    assert report["latency_ms"]["move"]["count"] == report["moves"]["sent"]


@pytest.mark.parametrize("game", ["bids", "pica"])
async def test_a_gateways_graceful_stop_is_harmless(deploy, servers, bids, game):
    deployment = await deploy(servers, gateway=2, game=bids, rate_limits="off", drain_seconds=0)
    options = ["--game", str(bids) if game == "bids" else game, "--rooms", "6", "--think", "0.3"]
    run = asyncio.ensure_future(salas("loadtest", *deployment.urls, *BRIEF, *options, "--duration", "6"))
    stopped = deployment.gateways[0]

    async def is_in_play():
        return await metric(stopped, "salas_command_latency_seconds_count") > 50

    await eventually(is_in_play)
    await stopped.stop()
    report = json.loads(await run)
    assert report["errors"] == {} and report["latency_ms"]["recovery"]["count"] > 0
    assert report["moves"]["sent"] == report["moves"]["confirmed"]


async def test_a_move_that_the_rules_refuse_fails_the_run(url, bids):
    greedy = shutil.copy(bids, bids.with_name("greedy.py"))
    edit(greedy, "random.randint(0, view.max_bid)", "1000")
    with pytest.raises(Failed, match="the bot's bid: You do not have that many coins"):
        await salas("loadtest", url, *BRIEF, "--game", str(greedy), "--duration", "4")


async def test_a_game_that_cannot_be_played_is_one_message(url, bids):
    other = shutil.copy(bids, bids.with_name("other.py"))
    edit(other, '"bids", State', '"other", State')
    with pytest.raises(Failed, match="it does not serve other"):
        await salas("loadtest", url, "--game", str(other))
    with pytest.raises(Failed, match="noughts has no bot"):
        await salas("loadtest", url, "--game", str(ROOT / "examples/noughts.py"))
