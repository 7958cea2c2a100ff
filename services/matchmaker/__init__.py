"""Brings players together: it finds open rooms, and pairs those who ask for a quick match.

`worker` answers gateways' questions, from `lobby` and `quick_match`.
"""
