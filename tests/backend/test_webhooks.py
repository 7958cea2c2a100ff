"""Webhooks: signed, committed with the move, and sent until they are taken."""

import sys
from pathlib import Path
from random import Random

import pytest

from salas_cli.launcher import Process, environment, free_port
from services.webhooks.sender import GIVE_UP_MS, LONGEST_RETRY_MS, retry_ms
from services.webhooks.signature import read_secrets
from shared.errors import StartupError
from tests.backend.steps import (
    KEYS,
    WEBHOOK_SECRET,
    Backend,
    Receiver,
    play_noughts,
    resume,
    settings_for,
    sign_in,
    subjects,
)
from tests.conftest import EXAMPLES
from tests.features.steps import Api
from tests.support.observe import eventually, metric

EXAMPLE = Path(__file__).parents[2] / "examples" / "backend" / "app.py"


async def seat_both(backend, players):
    room = await backend.create(*(names := subjects(2)))
    pair = [await sign_in(players.stock, name) for name in names]
    for player in pair:
        await resume(player, room)
    return room, names, pair


async def test_each_turn_and_the_result_are_told_and_a_refused_move_is_not(
    backend, players, receiver, http, studio
):
    room, names, (ana, ben) = await seat_both(backend, players)
    ben.emit("mark", 8)
    await ben.until("salas:error")
    await play_noughts(ana, ben)
    (result,) = await receiver.wait_for(room, "match.finished")
    (match,) = await Api(http, studio).matches_of(ana)
    assert all(result[key] == match[key] for key in ("id", "game", "startedAt", "endedAt", "reason", "rated"))
    assert [(p["subject"], p["user"], p["rank"]) for p in result["players"]] == [
        (names[0], ana.user, 1),
        (names[1], ben.user, 2),
    ]
    turns = await receiver.wait_for(room, "room.notification", 5)
    assert sorted(names.index(turn["players"][0]["subject"]) for turn in turns) == [0, 0, 0, 1, 1]
    assert {turn["event"] for turn in turns} == {"your-turn"}


@pytest.mark.parametrize("status", [500, 307])
async def test_a_webhook_comes_again_under_its_id_until_it_is_taken(backend, receiver, studio, status):
    def attempts():
        return [each for each in receiver.attempts if each[1]["data"]["code"] == room["code"]]

    receiver.status = status
    room = await backend.create(*subjects(2))
    await eventually(lambda: len(attempts()) >= 2)
    receiver.status = 204
    await receiver.wait_for(room, "room.notification")
    assert attempts() == attempts()[:1] * len(attempts())
    await eventually(lambda: metric(studio, "salas_webhook_backlog"), 0)


async def test_a_receiver_that_is_down_misses_nothing_and_slows_no_game(deploy, servers, clients, http):
    receiver = Receiver()
    deployment = await deploy(servers, **settings_for(receiver))
    room, _, pair = await seat_both(Backend(http, deployment), clients.on(deployment))
    await play_noughts(*pair)
    await eventually(lambda: metric(deployment, "salas_webhook_backlog"), 6)
    await eventually(lambda: "will be sent again" in deployment.of("matchmaker")[0].log())
    await deployment.of("matchmaker")[0].kill()
    async with receiver:
        await deployment.of("matchmaker")[0].start()
        await receiver.wait_for(room, "match.finished")
        await receiver.wait_for(room, "room.notification", 5)


async def test_a_worker_without_the_address_loses_none_even_while_no_matchmaker_runs(
    deploy, servers, clients, http
):
    async with Receiver() as receiver:
        deployment = await deploy(servers, rooms=0, **settings_for(receiver))
        await deployment.spawn("rooms", webhook_url="").wait_ready()
        (matchmaker,) = deployment.of("matchmaker")
        room, _, pair = await seat_both(Backend(http, deployment), clients.on(deployment))
        await receiver.wait_for(room, "room.notification")
        await matchmaker.kill()
        await play_noughts(*pair)
        await matchmaker.start()
        await receiver.wait_for(room, "match.finished")


async def test_with_no_address_a_games_notify_is_logged_once(deploy, http):
    deployment = await deploy(**KEYS, game=EXAMPLES, drain_seconds=0)
    (up,), backend = deployment.services, Backend(http, deployment)

    async def is_logged():
        await backend.create(*subjects(2))
        return "room.notify sends nothing" in up.log()

    await eventually(is_logged)
    await backend.create(*subjects(2))
    assert up.log().count("room.notify sends nothing") == 1


def test_attempts_back_off_and_go_on_for_far_more_than_an_hour():
    age, waits = 0, []
    while age < 3_600_000:
        waits.append(retry_ms(age, Random(age)))
        age += waits[-1]
    assert waits[0] <= 1000 and max(waits) <= LONGEST_RETRY_MS and len(waits) < 35
    assert 24 * age < GIVE_UP_MS


@pytest.mark.parametrize(
    "secret", [None, "whsec_", "whsec_c2hvcnQ=", "whsec_ñ", ",", f"{WEBHOOK_SECRET},whsec_c2hvcnQ="]
)
def test_a_bad_secret_stops_the_start(secret):
    with pytest.raises(StartupError, match="SALAS_WEBHOOK_SECRET"):
        read_secrets(secret)


async def test_the_example_backend_runs_a_match_from_sign_in_to_its_result(launcher, deploy, clients, http):
    assert len(EXAMPLE.read_text().splitlines()) < 100
    url = f"http://127.0.0.1:{(port := free_port())}"
    deployment = await deploy(**KEYS, webhook_url=f"{url}/webhook", game=EXAMPLES)
    env = environment(KEYS) | {"SALAS_URL": deployment.urls[0]}
    command = [sys.executable, "-u", EXAMPLE, str(port)]
    example = await launcher.start(
        Process("backend", command, launcher.new_folder("backend"), env=env, ready_text="Running on")
    )

    async def post(path, **body):
        async with http.post(url + path, json=body, raise_for_status=True) as response:
            return await response.json()

    room, pair = await post("/challenges/1", users=["ana", "ben"]), []
    for user in ("ana", "ben"):
        pair.append(player := await clients.on(deployment).stock(auth=await post("/sign-in", user=user)))
        player.user = (await resume(player, room))["you"]
    await play_noughts(*pair)
    await eventually(
        lambda: "Result: ana=1 ben=2" in example.log() and "Push to ben: your-turn" in example.log()
    )
    async with http.post(f"{url}/webhook", json={"type": "match.finished"}) as forged:
        assert forged.status == 401
    await example.kill()
