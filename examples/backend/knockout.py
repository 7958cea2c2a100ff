"""A studio's backend runs a knockout of noughts and crosses. Whoever does not show up is out.

    pip install aiohttp standardwebhooks
    python knockout.py PORT SECONDS_TO_SHOW_UP ana ben cai dee eva fay gus hal

It reads SALAS_URL, and the same SALAS_SERVER_KEY and SALAS_WEBHOOK_SECRET as Salas.
"""

import asyncio
import os
import sys
from secrets import token_hex
from typing import Any
from urllib.parse import quote

import aiohttp
from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

SALAS = os.environ.get("SALAS_URL", "http://127.0.0.1:9090")
WEBHOOK = Webhook(os.environ["SALAS_WEBHOOK_SECRET"].replace(",", " ").split(" ")[0])
PORT, SHOW_UP_SECONDS, USERS = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]

results: dict[str, asyncio.Future[list[str]]] = {}
"""The winners of each game, by the name in its room's metadata."""


async def call(method: str, path: str, body: object = None) -> Any:
    """After a failure it asks again, under the same key. Returns None for a room that has gone."""
    headers = {"Authorization": f"Bearer {os.environ['SALAS_SERVER_KEY']}", "Idempotency-Key": token_hex(12)}
    while True:
        try:
            async with aiohttp.request(
                method, f"{SALAS}/server/{path}", json=body, headers=headers
            ) as answer:
                if answer.status == 404:
                    return None
                if answer.status != 503:
                    assert answer.ok, await answer.text()
                    return await answer.json(content_type=None)
        except aiohttp.ClientError:
            pass
        await asyncio.sleep(1)


async def play(pair: list[str]) -> str:
    """Returns the winner. After a draw they play again, and the other begins."""
    result = results[name := token_hex(8)] = asyncio.get_running_loop().create_future()
    seats = [{"subject": user, "name": user.title()} for user in pair]
    room = await call(
        "POST", "rooms", {"game": "noughts", "seats": seats, "start": "present", "metadata": name}
    )
    for user in pair:
        await call(
            "POST", f"users/sub:{quote(user, safe='')}/events", {"event": "your-match", "payload": room}
        )
    await asyncio.wait([result], timeout=SHOW_UP_SECONDS)
    report = await call("GET", path := f"rooms/noughts/{room['code']}")
    if report and report["phase"] == "waiting":
        winners = [each["subject"] for each in report["players"] if not each["away"]][:1] or pair[:1]
        print("No-show:", *(user for user in pair if user not in winners), flush=True)
    else:
        winners = await result
    await call("DELETE", path)
    return winners[0] if len(winners) == 1 else await play(pair[::-1])


async def receive_webhook(request: web.Request) -> web.Response:
    try:
        message = WEBHOOK.verify(await request.read(), dict(request.headers))
    except WebhookVerificationError:
        raise web.HTTPUnauthorized from None
    data = message["data"]
    if (result := results.get(str(data["metadata"]))) and not result.done():
        if message["type"] == "match.finished":
            result.set_result([each["subject"] for each in data["players"] if each["rank"] == 1])
        elif message["type"] == "room.closed" and data["reason"] != "empty":
            result.set_result([])  # It ended with no result, so it is played again.
    return web.Response(status=204)


async def main() -> None:
    app, users = web.Application(), USERS
    app.router.add_post("/webhook", receive_webhook)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", PORT).start()
    while len(users) > 1:
        print("Round:", *users, flush=True)
        pairs = [users[n : n + 2] for n in range(0, len(users) - 1, 2)]
        users = [*await asyncio.gather(*map(play, pairs)), *users[2 * len(pairs) :]]
    print("Champion:", *users, flush=True)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())
