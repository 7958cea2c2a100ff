"""A studio's backend: it signs users in, creates their matches, and hears the results.

    pip install aiohttp pyjwt standardwebhooks
    python app.py PORT

It reads SALAS_URL, and the same SALAS_JWT_KEY, SALAS_SERVER_KEY and SALAS_WEBHOOK_SECRET as Salas.
"""

import os
import sys
import time

import aiohttp
import jwt
from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

SALAS = os.environ.get("SALAS_URL", "http://127.0.0.1:9090")
JWT_KEY = os.environ["SALAS_JWT_KEY"]
SERVER_KEY = os.environ["SALAS_SERVER_KEY"]
WEBHOOK = Webhook(os.environ["SALAS_WEBHOOK_SECRET"].replace(",", " ").split(" ")[0])
"""In a rotation Salas signs with both secrets, so either one will do."""

routes = web.RouteTableDef()
inbox: dict[str, object] = {}
"""Webhooks by id. One may come twice, so a real backend stores the id with whatever it does."""


@routes.post("/sign-in")
async def sign_in(request: web.Request) -> web.Response:
    """Anyone may be anyone here. A real backend checks a password, or uses an identity provider."""
    user = (await request.json())["user"]
    return web.json_response({"token": jwt.encode({"sub": user, "exp": time.time() + 3600}, JWT_KEY)})


@routes.post("/challenges/{id}")
async def accept_challenge(request: web.Request) -> web.Response:
    """The challenge's id is the idempotency key, so a retry opens no second room."""
    seats = [{"subject": user, "name": user.title()} for user in (await request.json())["users"]]
    room = {"game": "noughts", "seats": seats, "options": {"days": 1}}
    headers = {"Authorization": f"Bearer {SERVER_KEY}", "Idempotency-Key": request.match_info["id"]}
    async with aiohttp.request("POST", f"{SALAS}/server/rooms", json=room, headers=headers) as response:
        return web.json_response(await response.json(), status=response.status)


@routes.post("/webhook")
async def receive_webhook(request: web.Request) -> web.Response:
    try:
        message = WEBHOOK.verify(await request.read(), dict(request.headers))
    except WebhookVerificationError:
        raise web.HTTPUnauthorized from None
    if request.headers["webhook-id"] not in inbox:
        inbox[request.headers["webhook-id"]] = message
        players = message["data"].get("players")
        if message["type"] == "match.finished":
            print("Result:", *(f"{player['subject']}={player['rank']}" for player in players), flush=True)
        elif message["type"] == "room.notification":
            print(f"Push to {players[0]['subject']}: {message['data']['event']}", flush=True)
    return web.Response(status=204)


if __name__ == "__main__":
    app = web.Application()
    app.add_routes(routes)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]))
