"""The view that a client was last sent, so that it is sent nothing twice. No I/O."""

from functools import lru_cache

from salas.engine import views
from salas.engine.state import View
from services.gateway.connection import changes

CHANGES_EVENT = b'["salas:changes",[%b]]'

# A table's players share parts of their views, and its spectators share the whole.
_changes = lru_cache(maxsize=8)(changes.of_members)


class ShownView:
    __slots__ = ("_hashes", "_wants_changes", "parts")

    def __init__(self, wants_changes: bool) -> None:
        self.parts: list[bytes] = []
        """Kept only to work out changes. If it is cleared, the next view goes whole."""
        self._hashes: list[int] = []
        self._wants_changes = wants_changes

    def next_text(self, view: View) -> bytes:
        """The event that takes the client to this view. Empty if it is there."""
        before, hashes = self.parts, list(map(hash, view.parts))
        if hashes == self._hashes and not view.is_whole:
            return b""
        self._hashes = hashes
        if self._wants_changes:
            self.parts = view.parts
        if view.is_whole or not before:
            return views.whole_text(view.parts)
        steps = []
        for old, new in zip(before, view.parts, strict=True):
            if old != new:
                steps += _changes(old, new)
        return CHANGES_EVENT % b",".join(steps)
