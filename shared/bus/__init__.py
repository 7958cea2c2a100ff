"""The bus may lose, repeat, delay or reorder any message. The two ends repair that."""

from shared.bus.base import MATCHMAKER, RESEND_SECONDS, ROOMS, Bus, Delivery, Inbox
from shared.bus.replies import ReplyBatch

__all__ = ["MATCHMAKER", "RESEND_SECONDS", "ROOMS", "Bus", "Delivery", "Inbox", "ReplyBatch"]
