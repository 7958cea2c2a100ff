"""The gateway: holds clients' connections, and nothing that cannot be rebuilt. It never talks to Redis.

server      the process and its ports
transport   Socket.IO and /ws, from bytes to a `peer`
api         the HTTP APIs; `pages` serves files, and `console` the operator's pages
connection  each client's state, its way into and out of rooms, and what it is sent
auth        who a client is, and whether it may connect
limits      how fast a client may send, and `budget` how much of the gateway it may hold
bus         the gateway's end of the bus
"""
