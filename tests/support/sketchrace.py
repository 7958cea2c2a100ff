"""Steps of SketchRace, as its client takes them."""

from unittest.mock import ANY
from uuid import uuid4

NOTICE = {"message": ANY, "name": "System"}


def join(player, room, name):
    player.emit("join", {"roomId": room, "name": name})


async def gather(room=None, **players):
    """Join in order, under the keywords as names. Returns the room's id."""
    room = room or f"Sala {uuid4()} 🎨"
    joined = []
    for name, player in players.items():
        join(player, room, name)
        joined.append((name, player))
        users = [{"id": member.id, "name": name} for name, member in joined]
        listed = {"users": users, "ownerId": users[0]["id"], "gamestarted": False, "currentRound": 1}
        for _, member in joined:
            await member.expect("user-list", listed)
    return room


async def pick(drawer, word, *guessers):
    """Wait for the drawer's turn, and pick the word."""
    await drawer.until("word-choices")
    drawer.emit("word-selected", {"roomId": "ignored", "word": word})
    drawer.emit("force-end-timer", "ignored")
    await drawer.until("word-to-guess", word)
    for guesser in guessers:
        await guesser.until("word-to-guess", " ".join(" " if letter == " " else "_" for letter in word))


def say(player, text):
    player.emit("message", {"message": text, "name": "ignored", "roomId": "ignored"})


def stroke(number):
    return {
        "prevX": number,
        "prevY": 0.1,
        "x": number + 0.5,
        "y": 600,
        "brushColor": "#f80",
        "brushSize": "5",
    }


def draw(drawer, numbers):
    drawer.burst([("drawing", {"roomId": "ignored", **stroke(number)}) for number in numbers])


async def expect_drawing(player, numbers):
    """These are the next strokes, whatever ticks come between them."""
    for number in numbers:
        assert await player.until("drawing") == stroke(number)
