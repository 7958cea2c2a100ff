"""Delivers the webhooks that rooms have committed. It runs in `salas matchmaker`.

sender     takes what is due from the `queue`, and posts it with its `signature`
"""
