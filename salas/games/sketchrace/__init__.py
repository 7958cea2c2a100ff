"""SketchRace: one player draws a word, and the others race to guess it."""

from salas.games.sketchrace import canvas, chat, owner, seating, turns, view
from salas.games.sketchrace.state import game

__all__ = ["canvas", "chat", "game", "owner", "seating", "turns", "view"]
