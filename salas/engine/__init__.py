"""Runs a game's rules for the rooms service and for the test kit alike. Internal."""
