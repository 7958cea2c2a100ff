"""Brings players together, and keeps the record of their matches."""
