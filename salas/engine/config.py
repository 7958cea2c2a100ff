"""The operator's choices, as far as rules are concerned."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Literal, TypeVar, cast

from salas.values import Setting

T = TypeVar("T")

Feature = Literal[
    "identity",
    "quick_match",
    "lobby",
    "bots",
    "rematch",
    "resign",
    "spectators",
    "history",
    "api",
    "invitations",
]


@dataclass(frozen=True)
class EngineConfig:
    random: Random
    settings: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """The games' own settings, by game and name."""
    disabled: frozenset[Feature] = frozenset()
    max_text_length: int = 500
    max_name_length: int = 64
    max_room_bytes: int = 2 << 20
    max_spectators: int = 100
    maintenance: bool = False

    def new_id(self) -> str:
        return self.random.randbytes(12).hex()

    def value_of(self, game: str, setting: Setting[T]) -> T:
        return cast(T, self.settings.get(game, {}).get(setting.name, setting.default))
