"""Plays real games against a deployment, and measures it."""
