"""The share of a log's cap at which each kind of input is refused. Moves are the last to stop."""

SPECTATORS = 0.25
COPIES = 0.5
"""Of the pinned events, for a late joiner or a reload."""
NEWCOMERS = 1
RELAYS = 1
MOVES = 2
