"""Runs the rules and commits their results."""
