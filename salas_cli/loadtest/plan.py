"""What load to make, and reading it from what an operator typed."""

import math
from collections.abc import Iterable
from urllib.parse import urlsplit

from msgspec import Struct

from shared.settings import load

GAMES = ("pica", "sketchrace", "battlecards")
SCHEMES = {"http": "http", "ws": "http", "https": "https", "wss": "https"}


class Plan(Struct, frozen=True, kw_only=True):
    urls: list[str]
    games: dict[str, int]
    """The weight of each game among the rooms."""
    rooms: int
    ramp: float
    duration: float
    think: float
    turns: int
    matchmade: float
    timeouts: float
    reconnects: float
    sketch_players: int
    sketch_rounds: int
    draw_seconds: float
    stroke_rate: float
    patience: float
    workers: int
    sources: dict[str, str] = {}
    """For each of a studio's own games, the file or the module that has its bot."""

    @property
    def longest_think(self) -> float:
        return 2 * self.think

    @property
    def turn_seconds(self) -> int:
        """A clock that no thinking player runs out, and short only if some turns are meant to."""
        return math.ceil(self.longest_think) + (3 if self.timeouts else 600)

    def rotation(self) -> list[str]:
        """The game of each room, to be repeated. Even a few rooms get every game, in near proportion."""
        places = [(n / weight, game) for game, weight in self.games.items() for n in range(weight)]
        return [game for _, game in sorted(places)]


def read_url(text: str) -> str:
    """The base URL of a gateway, from such as `localhost:9090` or `wss://example.org/socket.io/`."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        valid = parts.scheme in SCHEMES and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.netloc or " " in text:
        raise ValueError("expected a URL such as http://localhost:9090, without a user or password")
    return f"{SCHEMES[parts.scheme]}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/socket.io')}"


def read_games(texts: Iterable[str]) -> dict[str, int]:
    """The weights in such as `pica=8,sketchrace`. `mix` is the games of `_served`, all alike.

    A name with a dot is a file or a module, and is left as it is.
    """
    weights: dict[str, int] = {}
    for part in ",".join(texts).split(","):
        name, equals, weight = (piece.strip() for piece in part.partition("="))
        if "." not in name and (name := name.lower()) not in (*GAMES, "mix"):
            raise ValueError(
                f"no game is named {name!r}: choose from {', '.join(GAMES)} and mix, or a .py file"
            )
        if equals and not (weight.isdecimal() and 1 <= int(weight) <= 1000):
            raise ValueError(f"the weight of {name} must be a whole number from 1 to 1000")
        weights |= dict.fromkeys(_served() if name == "mix" else [name], int(weight or 1))
    return weights


def _served() -> Iterable[str]:
    """The built-in games, or in an image that serves none of them, its own."""
    settings = load()
    return settings.game if settings.game and settings.built_in_games == ("none",) else GAMES
