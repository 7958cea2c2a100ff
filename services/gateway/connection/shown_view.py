"""The view that a client was last sent, so that it is sent nothing twice. No I/O."""

from functools import lru_cache

from salas.engine import views
from salas.engine.state import Parts, View
from services.gateway.connection import changes

CHANGES_EVENT = b'["salas:changes",[%b]]'

# A table's players share parts of their views, and its spectators share the whole.
_changes_of_part = lru_cache(maxsize=8)(changes.of_members)


@lru_cache(maxsize=2)
def _text(before: Parts, after: Parts) -> bytes:
    if not before:
        return views.whole_text(after)
    steps = []
    for old, new in zip(before, after, strict=True):
        if old != new:
            steps += _changes_of_part(old, new)
    return CHANGES_EVENT % b",".join(steps)


class ShownView:
    __slots__ = ("_hash", "_wants_changes", "parts")

    def __init__(self, wants_changes: bool) -> None:
        self.parts: Parts = ()
        """Kept only to work out changes. If it is cleared, the next view goes whole."""
        self._hash = 0
        self._wants_changes = wants_changes

    def next_text(self, view: View, *, even_if_same: bool = False) -> bytes:
        """The event that takes the client to this view. Empty if it is there."""
        before, digest = () if view.is_whole else self.parts, hash(view.parts)
        if digest == self._hash and not (view.is_whole or even_if_same):
            return b""
        self._hash = digest
        if self._wants_changes:
            self.parts = view.parts
        return _text(before, view.parts)
