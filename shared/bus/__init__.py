"""The bus may lose, repeat, delay or reorder any message. The two ends repair that.

Each way there is one route and one fallback:

    commands  to a worker's own queue, while it has a `stream`   else, and when resent, to the shared queue
    notices   on that stream                                     else to the gateway's `addresses`

A peer is noticed to be dead in three ways:

    a link     is probed, and given up once it stays silent: a `session` with RabbitMQ, or a `stream`
    a gateway  sends heartbeats, which workers record in Redis for the rooms of its players
    a room     is woken now and then to tell its gateways where it stands, and they ask one that stays quiet
"""

from shared.bus.base import MATCHMAKER, ROOMS, Bus, Delivery, Inbox
from shared.bus.replies import ReplyBatch

__all__ = ["MATCHMAKER", "ROOMS", "Bus", "Delivery", "Inbox", "ReplyBatch"]
