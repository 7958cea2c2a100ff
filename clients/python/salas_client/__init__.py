"""The client for Salas. It keeps the seat, the view and the connection, and sends each move exactly once.

client      the ways into a room and out of it
room        a seat, and `sends`, its events on their way to the server
session     which seat the client has, and how it gets that back
connection  keeps a `link` to some gateway
"""

from salas_client.client import Client
from salas_client.connection import Status
from salas_client.errors import Interrupted, Refusal
from salas_client.room import Room, View

connect = Client

__all__ = ["Client", "Interrupted", "Refusal", "Room", "Status", "View", "connect"]
