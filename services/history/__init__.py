"""Records finished matches, rates their players, and answers the HTTP API's queries.

It has no process of its own, and runs in `salas matchmaker`.
"""
