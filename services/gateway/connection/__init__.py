"""Clients' connections, whatever their transport.

registry     all connections, and the delivery of what the bus brings to them, for a crowd by `fan_out`
dispatcher   drives one connection, and starts one thing at a time
router       chooses the flow for an event that leads into or out of a room
flows        join, resume, quick match and a user's account, each from top to bottom
connection   one client's state, with its `commands` on their way to its room, and the `delay` that they meet
input_queue  a connection's events that wait to be forwarded
stream       all that a client is sent, read from its room's log with a `cursor`, and its `offsets`
shown_view   the view that a client has, and the `changes` that take it to the next
"""
