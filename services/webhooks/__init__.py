"""Delivers the webhooks that rooms have committed. It runs in `salas matchmaker`.

sender     takes what is due from their outbox, and posts it with its `signature`
endpoint   what the whole deployment knows of the receiver: whether there is one, and whether it wants a pause
sweeper    runs in place of a sender in a matchmaker that has no address
"""
