"""The API that a game is written against. With `salas.testing`, it is all that is public in Python."""

from salas.game import Game
from salas.refusal import SPANISH, Refusal, TaskError
from salas.room import Room
from salas.values import Json, Move, Player, Setting, fold, unaccented, whole_number

__all__ = [
    "SPANISH",
    "Game",
    "Json",
    "Move",
    "Player",
    "Refusal",
    "Room",
    "Setting",
    "TaskError",
    "fold",
    "unaccented",
    "whole_number",
]
