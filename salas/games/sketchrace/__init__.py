"""SketchRace: one player draws a word, and the others race to guess it."""

from salas.games.sketchrace import canvas, chat, drops, owner, seating, turns, view
from salas.games.sketchrace.state import game

__all__ = ["canvas", "chat", "drops", "game", "owner", "seating", "turns", "view"]
