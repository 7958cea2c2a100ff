"""Records finished matches, rates their players, and answers the HTTP API's queries.

It has no process of its own, and runs in `salas matchmaker`.

service   starts the two halves below
recorder  moves matches from the rooms' `outbox` into the `store`, with new `ratings`
queries   answers the HTTP API, from the `store` and the `lobby`
schema    what the store holds
"""
