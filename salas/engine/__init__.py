"""Runs a game's rules, for the services and for the test kit alike. Internal.

routing     where an event that leads into or out of a room must go
play        all that can happen in a room: someone joins, an event arrives, time passes
reservations  rooms that a backend opens, or a player who invites another
tasks       a task's call, and its outcome
deposits    what the ledger's answers do to a room's `funds`; `escrow` is the ledger's side
builtins    the `salas:*` events inside a room, with `bots` and `views`
matched     a room that quick match fills; `matching` chooses its players
seating     seats, teams and the start, for a game that leaves them to Salas; `turns` has its clocks
runner      runs one rule as a transaction, on a `draft` of the room's `state`
definition  a game as the engine sees it
versions    migrations of a game's state
clock       which timers are deadlines, and putting those off
attach      a player gets a seat back
absence     how long a seat is kept
"""
