"""Records finished matches, rates their players, and answers the HTTP API's queries.

It has no process of its own, and runs in `salas matchmaker`.

service   starts the two halves below
recorder  moves matches from the rooms' `outbox` into one of the `stores`, with new `ratings`
queries   answers the HTTP API, from that store and the `lobby`
erasures  the users whose matches must be recorded without them
schema    what a store holds
"""
