"""Pica y Fija: by code, by `buscarSala` or by quick match, and on to four fijas."""

import random
import re
from collections.abc import Iterator
from itertools import permutations
from time import monotonic

from salas_cli.loadtest.client import Client, Event
from salas_cli.loadtest.context import LoadContext
from salas_cli.loadtest.fault import Fault, check
from salas_cli.loadtest.games.two_player import Message, Turn, play_together, schedule, seated

NAME = "pica"
NUMBERS = ["".join(digits) for digits in permutations("0123456789", 4)]
OPENING_SECONDS = 0.2
GREETINGS = ("Conectado como Jugador 1", "Conectado como Jugador 2")
NOTICES = ("Sala creada. Esperando jugador...", "Número secreto guardado")


async def play(context: LoadContext) -> None:
    async with context.connected(2) as clients:
        await context.proceed()
        first, second = (Player(context, client) for client in clients)
        if random.random() >= context.plan.matchmade:
            with context.awaiting("seating") as start:
                await second.client.emit("unirseSala", await first.create(public=False))
            await play_together(first.take_seat(), second.take_seat("seating", start))
        elif random.random() < 0.5:
            # The search may well find another's room, whose own guest will then find this one.
            with context.awaiting("matchmaking"):
                await first.create(public=True)
                await second.client.emit("buscarSala")
            await play_together(first.take_seat(), second.take_seat("matchmaking", monotonic()))
        else:
            await play_together(first.quick_match(), second.quick_match())


class Player:
    def __init__(self, context: LoadContext, client: Client) -> None:
        self.client = client
        self._context = context
        self._greeting: str | None = None
        # The Node.js baselines leave most notices out, so none is awaited.
        client.handlers["info"] = self._check_notice

    def _check_notice(self, event: Event) -> None:
        if event.data in GREETINGS:
            self._greeting = event.data
        elif event.data not in NOTICES:
            raise Fault("wrong_answer", f"unexpected info {event.data!r}")

    async def create(self, *, public: bool) -> str:
        options = {
            "tiempoTurno": self._context.plan.turn_seconds,
            "publica": public,
            "requiereAprobacion": False,
        }
        await self.client.emit("crearSala", options)
        code: str = (await self.client.expect("salaCreada")).data["codigo"]
        if not re.fullmatch("[A-Z0-9]{6}", code):
            raise Fault("wrong_answer", f"{code!r} is not a room code")
        return code

    async def quick_match(self) -> None:
        start = monotonic()
        await self.client.emit("salas:quick-match", {"game": NAME})
        await self.take_seat("matchmaking", start)

    async def take_seat(self, latency: str | None = None, start: float = 0) -> None:
        with self._context.awaiting(latency):
            ready = await self.client.expect("salaLista")
        if latency:
            self._context.record(latency, ready.at - start)
        await self._play(ready.data["sala"], (1, 2).index(ready.data["jugador"]), ready.data["tiempoTurno"])

    async def _play(self, code: str, side: int, turn_seconds: int) -> None:
        context, client = self._context, self.client
        rng = random.Random(code)
        secrets = rng.choices(NUMBERS, k=2)
        # A quick match has the game's own clock, which is too long to wait for.
        played = schedule(
            rng, context.plan, context.plan.timeouts if turn_seconds == context.plan.turn_seconds else 0
        )
        with seated(context, NAME, code, client, side) as player:
            with context.awaiting():
                await client.emit("secret", secrets[side])
                await client.expect("start", None)
                await client.expect("turn", {"yourTurn": side == 0}, after=OPENING_SECONDS)
            await player.play(script(rng, secrets, played))
            # A baseline neither greets a player nor announces the winner.
            if self._greeting:
                check("info", self._greeting, GREETINGS[side])
                ending = {"winner": (len(played) - 1) % 2, "reason": "guessed", "secrets": secrets}
                with context.awaiting():
                    await client.expect("salas:result", ending)


def script(rng: random.Random, secrets: list[str], played: list[bool]) -> Iterator[Turn]:
    guesses = [0, 0]
    for number, is_played in enumerate(played):
        side = number % 2
        handover: list[list[Message]] = [[("turn", {"yourTurn": seat != side})] for seat in (0, 1)]
        if not is_played:
            yield Turn(side, [], handover)
            continue
        wins = number == len(played) - 1
        guess = secret = secrets[1 - side]
        while guess == secret and not wins:
            guess = rng.choice(NUMBERS)
        guesses[side] += 1
        fijas = sum(map(str.__eq__, guess, secret))
        picas = len(set(guess) & set(secret)) - fijas
        result = {"jugadorId": side, "turno": guesses[side], "intento": guess, "fijas": fijas, "picas": picas}
        answers = [
            [("result", result | {"jugador": "yo" if seat == side else "oponente"}), *([] if wins else then)]
            for seat, then in enumerate(handover)
        ]
        yield Turn(side, [("guess", guess)], answers)
