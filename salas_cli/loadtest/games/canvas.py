"""One drawing: strokes sent on a fixed schedule, each of which every guesser must get, in order."""

import asyncio
import random
from functools import partial
from time import monotonic

from salas_cli.loadtest.client import Client, Event
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault, check


class Canvas:
    def __init__(self, context: LoadContext, game: str, drawer: Client, guessers: list[Client]) -> None:
        self._context = context
        self._command = (game, "drawing")
        self._drawer = drawer
        self._strokes: list[tuple[dict[str, object], float]] = []
        self._received = dict.fromkeys(guessers, 0)
        self._confirmed = 0
        drawer.handlers.pop("drawing", None)
        for guesser in guessers:
            guesser.handlers["drawing"] = partial(self._receive, guesser)

    async def draw(self, room_id: str) -> None:
        plan, start = self._context.plan, monotonic()
        x, y = 400.5, 300.5
        for number in range(round(plan.draw_seconds * plan.stroke_rate)):
            due = start + number / plan.stroke_rate
            await asyncio.sleep(due - monotonic())
            if self._context.halted:
                break
            stroke: dict[str, object] = {"prevX": x, "prevY": y, "brushColor": "#1d4ed8", "brushSize": 5}
            x, y = (x + random.uniform(-9, 9)) % 800, (y + random.uniform(-9, 9)) % 600
            stroke |= {"x": x, "y": y}
            # From when it was due: a server that stops reading must not be able to slow the schedule.
            self._strokes.append((stroke, min(due, monotonic())))
            self._context.stats.sent[self._command] += 1
            await self._drawer.emit("drawing", stroke | {"roomId": room_id})

    def _receive(self, guesser: Client, event: Event) -> None:
        number = self._received[guesser]
        if number == len(self._strokes):
            raise Fault("wrong_answer", f"a stroke that nobody drew: {event.data!r}")
        stroke, sent = self._strokes[number]
        check("drawing", event.data, stroke)
        self._received[guesser] += 1
        self._context.record("stroke", event.at - sent)
        if number == self._confirmed:
            self._confirmed += 1
            self._context.stats.confirmed[self._command] += 1

    def check_complete(self) -> None:
        check("strokes received", min(self._received.values()), len(self._strokes))
