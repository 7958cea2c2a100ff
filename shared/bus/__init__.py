"""The bus may lose, repeat, delay or reorder any message. The two ends repair that."""

from shared.bus.base import MATCHMAKER, RESEND_SECONDS, ROOMS, Bus, Inbox, Parcel
from shared.bus.mail import Mail

__all__ = ["MATCHMAKER", "RESEND_SECONDS", "ROOMS", "Bus", "Inbox", "Mail", "Parcel"]
