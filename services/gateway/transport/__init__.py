"""The ways in: Socket.IO, and plain WebSocket at /ws.

All that touches the private parts of python-socketio and python-engineio is here, and their versions are
pinned. `tests/` runs the stock JS client against it, so an upgrade that changes them is noticed.
"""
