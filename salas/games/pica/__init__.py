"""Pica y Fija: bulls and cows for two players."""

from salas.games.pica import bot, match, seating, view
from salas.games.pica.state import game

__all__ = ["bot", "game", "match", "seating", "view"]
