"""A studio's side of things: its tokens, its calls to the server API, and its receiver of webhooks."""

import itertools
from base64 import b64encode
from secrets import token_hex

import jwt
from aiohttp import web
from standardwebhooks import Webhook

from salas_cli.launcher import free_port
from tests.conftest import EXAMPLES
from tests.support.observe import eventually

JWT_KEY, SERVER_KEY = "the key that signs the players' tokens", "the key of the server API"
WEBHOOK_SECRET = "whsec_" + b64encode(b"the secret that signs webhooks").decode()
KEYS = {"jwt_key": JWT_KEY, "server_key": SERVER_KEY, "webhook_secret": WEBHOOK_SECRET}
WINNING_ORDER = (0, 3, 1, 4, 2)


def settings_for(receiver):
    return KEYS | {"webhook_url": receiver.url, "game": EXAMPLES, "rate_limits": "off", "drain_seconds": 0}


def subjects(count):
    """New ones, with characters that a path must escape."""
    return [f"auth0|{token_hex(6)}/ñ" for _ in range(count)]


def auth_of(subject, **auth):
    return {"token": jwt.encode({"sub": subject}, JWT_KEY), **auth}


async def sign_in(connect, subject, **auth):
    """`connect` opens a client of some kind."""
    player = await connect(auth=(auth := auth_of(subject, **auth)))
    player.proof = auth["token"]
    player.user = (await player.expect("salas:hello"))["user"]
    return player


async def resume(player, room):
    player.emit("salas:resume", room)
    return await player.until("salas:view")


async def rooms_of(player):
    player.emit("salas:rooms")
    return (await player.until("salas:rooms"))["items"]


async def mark(player, square):
    player.emit("mark", square)
    await player.until("marked", {"by": player.user, "square": square})


async def play_noughts(winner, loser, squares=WINNING_ORDER):
    for player, square in zip(itertools.cycle((winner, loser)), squares):
        await mark(player, square)


class Backend:
    """Calls the server API, through each gateway in turn."""

    def __init__(self, http, deployment):
        self._http, self._urls = http, itertools.cycle(deployment.urls)

    async def call(self, method, path, body=None, *, key=None, **options):
        """The status and the document."""
        headers = {"Authorization": f"Bearer {SERVER_KEY}"} | ({"Idempotency-Key": key} if key else {})
        url = f"{next(self._urls)}/server/{path}"
        async with self._http.request(
            method, url, **{"json": body, "headers": headers} | options
        ) as response:
            return response.status, await response.json(content_type=None)

    async def create(self, *subjects, game="noughts", key=None, **options):
        body = {"game": game, "seats": [{"subject": each} for each in subjects], "options": options}
        status, room = await self.call("POST", "rooms", body, key=key)
        assert status == 201, room
        return room

    async def read(self, room):
        status, report = await self.call("GET", path_of(room))
        return report if status == 200 else status


def path_of(room):
    return f"rooms/{room['game']}/{room['code']}"


class Receiver:
    """Verifies each webhook, and answers with `status`. It can be stopped, and started again on its port."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/hooks"
        self.status, self.headers = 204, {}
        self.attempts, self.taken = [], {}
        self.expects_rollbacks = False
        """An end that Redis has lost, and that comes about again, has the same id and another time."""

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/hooks", self._receive)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def about(self, room, kind):
        found = [m["data"] for m in self.taken.values() if m["type"] == kind]
        return [data for data in found if data["code"] == room["code"]]

    async def wait_for(self, room, kind, count=1):
        await eventually(lambda: len(self.about(room, kind)), count, timeout=40)
        return self.about(room, kind)

    async def _receive(self, request):
        message = Webhook(WEBHOOK_SECRET).verify(await request.read(), dict(request.headers))
        self.attempts.append((request.headers["webhook-id"], message))
        if self.status == 204:
            first = self.taken.setdefault(request.headers["webhook-id"], message)
            if self.expects_rollbacks and message["type"] != "room.notification":
                assert (first["type"], first["data"]["code"]) == (message["type"], message["data"]["code"])
            else:
                assert first == message
        return web.Response(status=self.status, headers={"Location": self.url} | self.headers)
