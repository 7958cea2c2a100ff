"""The plain values that pass between Salas and a game, and how to read what people type."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import msgspec

T = TypeVar("T")

Json: TypeAlias = msgspec.Raw
"""A payload left as the client wrote it, so that relaying it changes nothing."""


class Player(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Someone in a room."""

    id: str
    """Names the seat for as long as it lasts. It is the `socket.id` of the client that entered the room."""
    name: str = ""
    """The nickname given on connecting, if any."""
    flags: tuple[str, ...] = ()
    """The keys that the client set to `true` in its `auth`."""
    user: str = ""
    """The id that outlasts connections. Empty for a guest."""
    away: bool = False
    bot: str = ""
    """A bot's level. Empty for a person."""
    subject: str = ""
    """The verified subject of the player's token, by which the studio's backend knows them."""
    claims: dict[str, Any] = {}
    """Those claims of the token that the operator passes on."""
    team: int | None = None
    """Given by the backend or by quick match."""

    @property
    def resumes(self) -> bool:
        """Whether this is a user who has said, by the flag `resume`, that they will take the seat back."""
        return bool(self.user) and "resume" in self.flags

    def __hash__(self) -> int:
        return hash(self.id)


class Move(msgspec.Struct, frozen=True):
    """What a bot sends: an event, as a client would."""

    event: str
    payload: object = None


@dataclass(frozen=True)
class Setting(Generic[T]):
    """A value that the operator may change. Made by `Game.setting`, read with `Room.setting`."""

    name: str
    default: T
    schema: object


_BLANKS = re.compile("[\u034f\u115f\u1160\u180b-\u180d\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
"""Unicode classes these as letters, marks or symbols, but they draw nothing."""
_SPELLING_MARKS = (8, 9, 103, 107)
"""The combining classes of marks that nobody leaves out: kana's voicing, the virama, and Thai's marks."""


def fold(text: str) -> str:
    """The same for texts that differ only in case, width, Unicode form, spacing or invisible characters."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf"))
        text = unicodedata.normalize("NFKD", _BLANKS.sub("", text))
    return " ".join(unicodedata.normalize("NFKC", text.casefold()).split())


def unaccented(text: str, keep: str = "") -> str:
    """`text` without accents, except on the letters in `keep`."""

    def bare(letter: str) -> str:
        parts = unicodedata.normalize("NFD", letter)
        return "".join(c for c in parts if unicodedata.combining(c) in (0, *_SPELLING_MARKS))

    letters = unicodedata.normalize("NFC", text)
    return unicodedata.normalize("NFC", "".join(c if c.isascii() or c in keep else bare(c) for c in letters))


def whole_number(value: object) -> int | None:
    """Read a whole number as people send it (`60`, `60.0`, `" 60 "`), or return None if it is not one."""
    match value:
        case bool():
            return None
        case int():
            return value
        case float() if value.is_integer():
            return int(value)
        case str() if any(c.isdigit() and not c.isdecimal() for c in value):
            return None  # Folding would make 102 of ten squared.
        case str() if found := re.fullmatch(r"([+-]?[0-9]{1,18})(\.0{1,2})?", fold(value)):
            return int(found[1])
    return None
