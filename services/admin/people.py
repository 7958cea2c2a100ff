"""What people are called, since bans and actions hold only their ids."""

import contextlib
from collections.abc import Iterable
from typing import cast

from services.admin.rooms import RoomAdmin
from shared.accounts import HeldSeats, user_typed
from shared.api import ApiError, Body
from shared.queries import Handler

MAX_PEOPLE = 50


class Person(Body):
    name: str
    """Empty for someone with no nickname."""


class People:
    def __init__(self, rooms: RoomAdmin, seats_of_user: Handler, profile_of_user: Handler) -> None:
        self._rooms = rooms
        self._seats_of_user = seats_of_user
        self._profile_of_user = profile_of_user

    async def find(self, accounts: Iterable[str]) -> dict[str, Person | None]:
        """None for an account that has no seat, and no match in history."""
        return {account: await self._find(user_typed(account)) for account in list(accounts)[:MAX_PEOPLE]}

    async def _find(self, user: str) -> Person | None:
        for held in cast(HeldSeats, await self._seats_of_user({"user": user})).items[:1]:
            with contextlib.suppress(ApiError):
                for seat in (await self._rooms.find(f"{held.game}:{held.code}")).record.state.seats_of(user):
                    return Person(seat.player.name or seat.player.subject)
        with contextlib.suppress(ApiError):
            return Person(cast(Person, await self._profile_of_user({"user": user})).name)
        return None
