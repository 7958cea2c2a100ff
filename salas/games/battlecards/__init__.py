"""Elemental Battlecards: the two clients play the cards, and the server relays them and keeps the turn."""

from salas.games.battlecards import recovery, seating, turns
from salas.games.battlecards.state import game

__all__ = ["game", "recovery", "seating", "turns"]
