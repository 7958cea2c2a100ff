"""Brings players together: it finds open rooms, and pairs those who ask for a quick match."""
