"""Pica y Fija: by code, by `buscarSala` or by quick match, and on to four fijas."""

import random
import re
from collections.abc import Iterator
from itertools import permutations
from time import monotonic

from services.loadtest.client import Client, Event
from services.loadtest.fault import Fault, check
from services.loadtest.games.duel import Message, Turn, schedule, seated, side_by_side
from services.loadtest.stage import Stage

NAME = "pica"
NUMBERS = ["".join(digits) for digits in permutations("0123456789", 4)]
OPENING_SECONDS = 0.2
# Known notices may come at any point, or never: the Node.js baselines send few of them.
NOTICES = (
    "Sala creada. Esperando jugador...",
    "Conectado como Jugador 1",
    "Conectado como Jugador 2",
    "Número secreto guardado",
)


async def play(stage: Stage) -> None:
    async with stage.connected(2) as (first, second):
        await stage.proceed()
        first.handlers["info"] = second.handlers["info"] = check_notice
        if random.random() >= stage.plan.matchmade:
            with stage.awaiting("seating") as start:
                await second.emit("unirseSala", await create(stage, first, public=False))
            await side_by_side(take_seat(stage, first), take_seat(stage, second, "seating", start))
        elif random.random() < 0.5:
            with stage.awaiting("matchmaking"):
                await create(stage, first, public=True)
                await second.emit("buscarSala")
            await side_by_side(take_seat(stage, first), take_seat(stage, second, "matchmaking", monotonic()))
        else:
            await side_by_side(quick_match(stage, first), quick_match(stage, second))


def check_notice(event: Event) -> None:
    if event.data not in NOTICES:
        raise Fault("wrong_answer", f"unexpected info {event.data!r}")


async def create(stage: Stage, host: Client, *, public: bool) -> str:
    options = {"tiempoTurno": stage.plan.turn_seconds, "publica": public, "requiereAprobacion": False}
    await host.emit("crearSala", options)
    code: str = (await host.expect("salaCreada")).data["codigo"]
    if not re.fullmatch("[A-Z0-9]{6}", code):
        raise Fault("wrong_answer", f"{code!r} is not a room code")
    return code


async def quick_match(stage: Stage, client: Client) -> None:
    start = monotonic()
    await client.emit("salas:quick-match", {"game": NAME})
    await take_seat(stage, client, "matchmaking", start)


async def take_seat(stage: Stage, client: Client, latency: str | None = None, start: float = 0) -> None:
    with stage.awaiting(latency):
        ready = await client.expect("salaLista")
    if latency:
        stage.record(latency, ready.at - start)
    code, side = ready.data["sala"], (1, 2).index(ready.data["jugador"])
    dice = random.Random(code)
    secrets = dice.choices(NUMBERS, k=2)
    # A quick match has the game's own clock, which is too long to wait for.
    our_clock = ready.data["tiempoTurno"] == stage.plan.turn_seconds
    played = schedule(dice, stage.plan, stage.plan.timeouts if our_clock else 0)
    ending = {"winner": (len(played) - 1) % 2, "reason": "guessed", "secrets": secrets}
    client.handlers["salas:result"] = lambda event: check(event.name, event.data, ending)
    with seated(stage, NAME, code, client, side) as player:
        with stage.awaiting():
            await client.emit("secret", secrets[side])
            await client.expect("start", None)
            await client.expect("turn", {"yourTurn": side == 0}, after=OPENING_SECONDS)
        await player.play(script(dice, secrets, played))


def script(dice: random.Random, secrets: list[str], played: list[bool]) -> Iterator[Turn]:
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
            guess = dice.choice(NUMBERS)
        guesses[side] += 1
        fijas = sum(map(str.__eq__, guess, secret))
        picas = len(set(guess) & set(secret)) - fijas
        result = {"jugadorId": side, "turno": guesses[side], "intento": guess, "fijas": fijas, "picas": picas}
        answers = [
            [("result", result | {"jugador": "yo" if seat == side else "oponente"}), *([] if wins else then)]
            for seat, then in enumerate(handover)
        ]
        yield Turn(side, [("guess", guess)], answers)
