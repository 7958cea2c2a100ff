"""Runs a game's rules, for the services and for the test kit alike. Internal.

routing     where an event that leads into or out of a room must go
play        all that can happen in a room: someone joins, an event arrives, time passes
backend     what a studio's backend does to a room
builtins    the `salas:*` events inside a room, with `bots` and `views`
runner      runs one rule as a transaction, on a `draft` of the room's `state`
definition  a game as the engine sees it
absence     how long a seat is kept
"""
