"""The console in a real browser, and its twins in `salas admin`, on a deployment whose parts are stopped."""

import json
import re
from contextlib import asynccontextmanager, contextmanager

import msgspec
import pytest
from aiohttp import web
from playwright.async_api import expect

from salas.testing import replay
from salas_cli.assemble import real_store
from salas_cli.launcher import free_port
from shared.messages import RoomId, encode
from shared.settings import load
from shared.store.records import decode_record
from tests.backend.steps import auth_of, play_noughts, resume, sign_in, subjects
from tests.console.steps import PATIENCE_MS, TOKEN, fail, room_that_fails, two_users
from tests.deploy.tools import Failed
from tests.support import pica
from tests.support.observe import eventually, status

MARKUP = "<img src=x>&lt;<b>"


def logged_actions(deployment):
    lines = [json.loads(line) for line in deployment.gateways[0].log().splitlines()]
    return [(line["action"], line["target"]) for line in lines if line["event"] == "an operator acted"]


@contextmanager
def frozen(*processes):
    for process in processes:
        process.freeze()
    try:
        yield
    finally:
        for process in processes:
            process.thaw()


# Who may use it


async def test_it_asks_for_the_token_and_opens_on_every_process(visitor, deployment):
    for wrong in ("guess", "contraseña 🔑"):
        await visitor.sign_in(wrong)
        await visitor.sees("That is not this deployment's SALAS_CONSOLE_TOKEN.")
    await visitor.check_layout("sign-in")
    await visitor.sign_in(f" {TOKEN} ")
    for service in deployment.services:
        await visitor.sees(re.compile(rf"{service.kind}up[^%]+pid\s{service.pid}[\d.]+ s ago"), "Processes")
    await visitor.sees(re.compile("Databaseup.*RabbitMQup.*Redisup"), "Servers")
    await visitor.no_longer_sees("Listening")
    await visitor.check_layout("health")
    assert await visitor.page.context.cookies() == [] and TOKEN not in deployment.gateways[0].log()

    await visitor.page.reload()
    await visitor.click("Sign out")
    await visitor.page.reload()
    await visitor.sees("Sign in")


async def test_only_a_gateways_admin_port_has_it_and_every_call_needs_the_token(deployment, api):
    (gateway,), worker = deployment.gateways, deployment.of("rooms")[0]
    for base in (gateway.url, worker.admin_url):
        for path in ("console", "console/api/overview"):
            assert await status(f"{base}/{path}", headers={"Authorization": f"Bearer {TOKEN}"}) == 404
    calls = [("GET", name) for name in ("overview", "search", "room", "bans", "webhooks", "actions")]
    calls += [("POST", name) for name in ("close", "release", "ban", "unban", "retry", "maintenance")]
    for method, name in calls:
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}):
            assert (await api.call(method, name, headers=headers))[0] == 401
    for foreign in ({"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}):
        headers = {"Authorization": f"Bearer {TOKEN}"} | foreign
        assert (await api.call("POST", "maintenance", headers=headers, json={"switch": "on"}))[0] == 403


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("close", {"room": "pica:NOROOM"}, 404),
        ("close", {"room": 7}, 400),
        ("release", {"room": "pica:NOROOM"}, 404),
        ("ban", {"account": "Ana"}, 400),
        ("retry", {"webhook": "*"}, 400),
        ("retry", {"webhook": "msg_" + 24 * "0"}, 404),
        ("maintenance", {}, 400),
    ],
)
async def test_a_mistaken_action_is_refused(api, name, body, expected):
    assert (await api.call("POST", name, json=body))[0] == expected


async def test_another_site_can_neither_act_nor_frame_it(operator, deployment):
    async def other_site(_request):
        return web.Response(text="<title>Another site</title>", content_type="text/html")

    await operator.sees("Processes")
    runner = web.ServerRunner(web.Server(other_site), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
    console, before = f"{deployment.gateways[0].admin_url}/console", logged_actions(deployment)
    page = await operator.page.context.new_page()
    await page.goto(f"http://127.0.0.1:{port}")
    attempts = """async ([url, token]) => {
        const post = { method: "POST", body: '{"switch": "on"}', credentials: "include" };
        const outcome = (options) =>
            fetch(`${url}/api/maintenance`, options).then(() => "sent", () => "failed");
        await outcome({ ...post, mode: "no-cors" });
        const frame = Object.assign(document.createElement("iframe"), { src: url });
        await new Promise((resolve) => (document.body.appendChild(frame).onload = resolve));
        return outcome({ ...post, headers: { Authorization: `Bearer ${token}` } });
    }"""
    assert await page.evaluate(attempts, [console, TOKEN]) == "failed"
    assert [frame.url for frame in page.frames if frame.url.startswith(console)] == []
    assert logged_actions(deployment) == before
    await runner.cleanup()


# Rooms


async def test_a_room_is_found_followed_revealed_and_closed(operator, players, deployment):
    host, guest = await two_users(players, "María José", MARKUP)
    room = f"pica:{(code := await pica.start(host, guest, 600))}"
    await operator.find(" JOSE ")
    await operator.sees(f"María José, {MARKUP}")
    await operator.check_layout("search")
    await operator.open(room)
    await operator.sees(re.compile(f"María José{re.escape(host.subject)}{host.user}connected"), "Seats")
    await operator.sees(MARKUP, "Seats")
    await operator.sees(re.compile(r"turnin \d+ min"), "Timers")

    await operator.no_longer_sees("result", "Moves")
    host.emit("guess", "9012")
    row = operator.region("Moves").get_by_role("row").filter(has_text="María José guess")
    await expect(row).to_contain_text(re.compile(r'\d:\d\d:\d\d.*"intento":"9012"'), timeout=PATIENCE_MS)
    await operator.check_layout("room")
    assert not re.search(f"{pica.GUEST_SECRET}|yourTurn", await operator.region("Moves").inner_text())
    await operator.sees("Hidden", "State")

    await operator.click("Show secrets")
    await operator.answer("Show secrets")
    await operator.sees(pica.GUEST_SECRET, "State")
    await operator.sees('"jugador":"yo"', "Moves")
    await operator.check_layout("secrets")
    assert await operator.page.locator(".page :is(img, b)").count() == 0
    await operator.click("Hide secrets")
    await operator.sees("Hidden", "State")
    await operator.no_longer_sees("yourTurn")

    await operator.click("Close room")
    await operator.check_layout("question")
    await operator.answer("Cancel")
    guest.emit("guess", "9013")
    await guest.until("turn", {"yourTurn": False})
    assert ("close", room) not in logged_actions(deployment)
    await operator.click("Close room")
    await operator.answer("Close the room")
    await host.until("salas:left", {"reason": "room_closed"})
    await operator.sees("This room has closed.")
    await operator.sees("The room is closed.")
    assert logged_actions(deployment)[-2:] == [("show secrets", room), ("close", room)]
    await operator.open("Actions")
    await operator.sees(f"close{room}console, from 127.0.0.1")
    await operator.check_layout("actions")
    await operator.find(code)
    await operator.sees("No open room has that code or that player.")


async def test_the_gateway_sends_no_secret_until_it_is_asked_to(api, admin, players):
    host, guest = await two_users(players)
    room = f"pica:{await pica.start(host, guest)}"
    report = await api.read("room", room=room)
    assert "state" not in report and {"start", "turn"} <= {event["name"] for event in report["events"]}
    assert {event["to"] for event in report["events"]} == {"everyone", "some"}
    assert not any("payload" in event for event in report["events"])
    assert (await api.read("room", room=room, after=report["cursor"]))["events"] == []
    assert pica.GUEST_SECRET in json.loads(await admin("show", room, "--secrets"))["state"]
    assert (await api.read("actions"))[0]["operator"].startswith("salas admin")


async def test_secrets_are_logged_when_a_page_starts_to_show_them_and_not_at_each_poll(
    api, backend, deployment
):
    room = str(RoomId(**await backend.create(*subjects(2))))
    # A room that has sent no event has the cursor 0.
    for after, times in (("", 1), (0, 1), (0, 1), ("", 2)):
        await api.read("room", room=room, secrets=1, after=after)
        assert logged_actions(deployment).count(("show secrets", room)) == times


async def test_a_room_is_found_however_its_code_or_its_player_is_typed(api, admin, players):
    async def found(text):
        return [hit["room"] for hit in (await api.read("search", text=text))["items"]]

    host, guest = await two_users(players, "Zoë  van Dijk", "Zorro")
    room = f"pica:{(code := await pica.start(host, guest))}"
    texts = [code, f" {code.lower()} ", f"Pica: {code}", "zoe van", "DIJK", "zo", host.user]
    for text in (*texts, guest.subject, f"sub:{guest.subject}"):
        assert await found(text) == [room], text
    assert room in await found("pica") and room in await found("")
    for text in ("oe", "*", "\0", "pica:", ":", "x" * 500):
        assert await found(text) == [], text
    assert re.fullmatch(f"playing +{room}  Zoë +van Dijk, Zorro\n", await admin("find", "zorro"))


# Actions


async def test_a_user_is_banned_from_their_seat_and_the_ban_is_lifted(operator, players, deployment):
    host, guest = await two_users(players, "Carla", "Troll")
    code = await pica.start(host, guest)
    await operator.find(guest.subject)
    await operator.open(f"pica:{code}")
    await operator.click("Ban", operator.row("Troll"))
    await operator.answer("Ban")
    await eventually(lambda: ("ban", guest.user) in logged_actions(deployment))
    await operator.open("Bans")
    await operator.sees(f"Troll {guest.user}", "Bans")
    await operator.check_layout("bans")
    refused = await players.ws(auth=auth_of(guest.subject), handshake=False)
    assert (await refused.next()).name == "connect_error"

    await operator.click("Lift ban", operator.row(guest.user))
    await operator.answer("Lift the ban")
    await operator.sees("Nobody is banned.")
    await sign_in(players.stock, guest.subject)

    await operator.page.get_by_label("A user's id").fill(20 * "x")
    await operator.click("Ban")
    await operator.sees(f"Nobody is known as {20 * 'x'}")
    await operator.answer("Cancel")
    await operator.open("Actions")
    await operator.sees(f"unbanTroll {guest.user}", "Actions")


async def test_salas_admin_bans_too(api, admin, players):
    player = await sign_in(players.stock, subject := subjects(1)[0])
    assert await admin("ban", f"sub:{subject}") == f"Banned {player.user}.\n"
    assert (await player.until("salas:error"))["code"] == "banned"
    await admin("unban", player.user)
    assert await admin("unban", hyphened := "-" + 19 * "h") == f"Lifted the ban on {hyphened}.\n"
    await eventually(lambda: api.read("bans"), {"total": 0, "items": []})
    assert re.search(f"ban sub:{re.escape(subject)} .*\n.* unban {player.user} ", await admin("actions"))


async def test_maintenance_is_switched_and_its_refusals_are_counted(operator, players):
    async def answer_to_create():
        newcomer = await sign_in(players.ws, *subjects(1))
        newcomer.emit("crearSala", {})
        return (await newcomer.next()).name

    for switch, answer in (("on", "error"), ("off", "salaCreada")):
        await operator.click(f"Switch {switch}")
        await operator.answer(f"Switch {switch}")
        await operator.sees(f"{switch.title()}:", "Maintenance")
        await eventually(answer_to_create, answer)
    await operator.sees("maintenance", "Refusals")


# The first page names each fault


@asynccontextmanager
async def down(deployment, process, *, gently=False):
    await (process.stop() if gently else process.kill())
    try:
        yield
    finally:
        await process.start()
        for service in deployment.services:
            if service.running:
                await service.wait_ready()


async def test_it_names_webhooks_that_are_backed_up_and_retries_them(operator, backend, receiver, admin, api):
    receiver.status = 503
    room = await backend.create(*subjects(2))
    await operator.sees(re.compile(r"Webhooks are backed up: \d+ waiting.*HTTP 503"), "Health")
    await operator.check_layout("webhooks-backed-up")
    await operator.open("Webhooks")
    await operator.click("Retry", operator.row(room["code"]))
    await operator.answer("Retry")
    await operator.sees("The next attempt is due now.")
    await operator.check_layout("webhooks")
    assert f"noughts:{room['code']}" in await admin("webhooks")
    receiver.status = 204
    assert re.fullmatch(r"\d+ to be tried again now.\n", await admin("retry", "ALL"))
    await operator.sees("None is waiting.")
    await operator.open("Health")
    await operator.no_longer_sees("Webhooks are backed up", "Health")


async def test_a_failure_is_found_by_its_room_and_saved(operator, players):
    _, room = await room_that_fails(players)
    await operator.open("Failures")
    await operator.page.get_by_label("An error id").fill(room)
    await operator.click("Find")
    await operator.sees("misbehave", "Failures")
    await operator.check_layout("failures")
    async with operator.page.expect_download() as saving:
        await operator.click("Save", operator.row(room))
    assert replay.read(await (await saving.value).path()).fault.cause == "crash"


async def test_it_names_history_that_is_backed_up(operator, deployment, own_servers, backend, players):
    room = await backend.create(*(names := subjects(2)))
    pair = [await sign_in(players.stock, name) for name in names]
    for player in pair:
        await resume(player, room)
    async with down(deployment, own_servers[1], gently=True):
        await play_noughts(*pair)
        await operator.sees(re.compile("History is backed up: 1 match.*cannot reach the database"), "Health")
        await operator.check_layout("history-backed-up")
    await operator.no_longer_sees(re.compile("History is backed up|database"), "Health")


async def test_it_names_a_room_that_is_set_aside_and_releases_it(operator, players, api, admin):
    player, room = await room_that_fails(players, times=2)
    await operator.sees(re.compile(rf"set aside in the slow queue[^.]*{room} \(misbehave\)"), "Health")
    await operator.check_layout("set-aside")
    await operator.click("Release", operator.row(room))
    await operator.answer("Release")
    await operator.sees("The room is released.")
    await operator.no_longer_sees(room)

    # A third failure would have cost the player their seat, had the first two not been forgotten.
    await fail(player)
    await fail(player)
    await eventually(lambda: api.set_aside(room), "slow")
    assert await admin("release", room) == f"Released {room}.\n"
    await eventually(lambda: api.set_aside(room), None)

    # A player answers for their own events, so only a timer's failures close the room.
    player.emit("later", ["alarm", 0.01, "os._exit"])
    await operator.sees(f"1 room set aside and closed{room} (alarm)", "Health")
    assert (await api.call("POST", "release", json={"room": room}))[0] == 409


async def test_a_close_that_stalled_workers_carry_out_later_is_listed(operator, deployment, players, api):
    host = await sign_in(players.stock, *subjects(1))
    await operator.find(room := f"pica:{await pica.create(host)}")
    await operator.open(room)
    await operator.click("Close room")
    with frozen(*deployment.of("rooms")):
        await operator.answer("Close the room")
        await operator.sees(re.compile("That may yet take effect.*The outcome is unknown"))
    await host.until("error")
    listed = [each["action"] for each in await api.read("actions") if each["target"] == room]
    assert listed == ["close"]


async def test_it_names_a_room_that_does_not_fit_its_rules_and_closes_it(operator, deployment, backend):
    room = RoomId(**await backend.create(*subjects(2)))
    store = real_store(load(redis_url=deployment.settings["redis_url"]))
    record = decode_record(await store.client.hget(store.keys.room(room), "r"))
    # This is how the room would be if earlier rules, with one more field, had stored it.
    record.state.game_state = encode(msgspec.msgpack.decode(record.state.game_state) | {"wager": 5})
    record.state.shape, record.version = 0, 1
    await store.client.hset(store.keys.room(room), mapping={"r": encode(record), "v": 1})
    await store.client.zadd(store.keys.due(store.keys.tag(room)), {str(room): 0})
    await store.client.aclose()
    await operator.sees(f"does not fit the rules{room} (`$.wager` would be lost)", "Health")
    await operator.open(str(room))
    await operator.click("Close room")
    await operator.answer("Close the room")
    await operator.sees("This room has closed.")
    await operator.open("Health")
    await operator.no_longer_sees("does not fit", "Health")


async def test_it_names_a_dead_worker_but_not_one_that_was_stopped(operator, deployment, admin):
    worker, (timer,) = deployment.of("rooms")[0], deployment.of("timer")
    await operator.sees(re.compile(rf"pid\s{worker.pid}"), "Processes")
    async with down(deployment, timer, gently=True), down(deployment, worker):
        await operator.sees(f"A rooms worker has stopped answeringProcess {worker.pid} on", "Health")
        await operator.sees("No timer is running", "Health")
        assert "A timer has stopped" not in await operator.region("Health").inner_text()
        await operator.check_layout("dead-worker")
        with pytest.raises(Failed, match=r"Not healthy\.\ndown: No timer is running"):
            await admin("status")
    await operator.sees("1 rooms worker died in the last 10 minutes", "Health")
    await operator.no_longer_sees(re.compile("stopped answering|No timer"), "Health")


async def test_a_dead_gateway_stays_listed_though_it_served_the_page(operator, deployment):
    pid = (gateway := deployment.gateways[0]).pid
    await operator.sees(re.compile(rf"pid\s{pid}"), "Processes")
    await gateway.kill()
    await gateway.start()
    await operator.sees(re.compile(rf"gone\S+ pid\s{pid}"), "Processes")


async def test_it_names_redis_and_still_hears_every_process(operator, deployment, own_servers):
    async with down(deployment, own_servers[0].redis):
        await operator.sees("Not healthyCannot reach Redis", "Health")
        for service in deployment.of("rooms", "matchmaker", "timer"):
            await operator.sees(re.compile(rf"Redis fails\S+ pid\s{service.pid}"), "Processes")
        await operator.check_layout("redis-down")
        await operator.open("Rooms")
        await operator.sees("Cannot reach Redis.", "Rooms")
    await operator.no_longer_sees("Cannot reach Redis")
    await operator.open("Health")
    await operator.no_longer_sees("Cannot reach Redis", "Health")


async def test_it_names_rabbitmq_and_blames_no_process(operator, deployment, own_servers, admin, players):
    code = await pica.start(*await two_users(players))
    async with down(deployment, own_servers[0].rabbitmq):
        await operator.sees("Not healthyCannot reach RabbitMQ", "Health")
        for service in deployment.of("rooms", "matchmaker", "timer"):
            await operator.sees(re.compile(rf"unknown\S+ pid\s{service.pid}"), "Processes")
        assert not re.search("stopped answering|is running", await operator.region("Health").inner_text())
        await operator.check_layout("rabbitmq-down")
        await operator.open("Rooms")
        await operator.sees("Cannot reach RabbitMQ. Meanwhile, salas admin works through Redis.", "Rooms")
        assert code in await admin("find", code)
    await operator.sees(code, "Rooms")
    await operator.open("Health")
    await operator.no_longer_sees(re.compile("Cannot reach|Listening"), "Health")
    await operator.no_longer_sees("unknown", "Processes")
