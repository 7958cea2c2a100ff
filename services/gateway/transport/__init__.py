"""The ways in: Socket.IO, and plain WebSocket at /ws.

    socketio.py       python-socketio's server, which handles every packet but a plain text event
    session.py        a transport's connections, one to a namespace, and the fast path for plain text events
    packets.py        Socket.IO packets, with and without attachments
    engine.py         python-engineio's server, which routes HTTP requests to transports
    engine_socket.py  one transport: its states, the upgrade and the pings
    polling.py        the queue for polls, and the reading of a POST
    plain.py          /ws
    websocket.py      WebSocket frames, for both
    decoding.py       a client's JSON, for both
    http_server.py    aiohttp's server, under all of them: idle connections, bulk senders and open files

All that touches the private parts of python-socketio, python-engineio and aiohttp is here, and their versions
are pinned. `tests/socketio/test_library.py` fails when an upgrade moves something that an override leans on.
"""
