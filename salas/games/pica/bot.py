"""A player for bots."""
