"""Records finished matches, rates their players, keeps their balances, and answers the HTTP APIs' queries.

It has no process of its own, and runs in `salas matchmaker`.

service   starts the three parts below
balances  the ledger, and the settling of rooms' funds
recorder  moves matches from the rooms' `outbox` into the `sql` database, with new `ratings`
queries   answers the HTTP API, from that database and the `lobby`
importer  moves what earlier releases kept in Redis into the database
erasures  the users whose matches must be stored without them
schema    matches and profiles, as these files pass them to each other
"""
