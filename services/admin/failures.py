"""Rules' failures, as an operator finds them."""

from shared.api import ApiError
from shared.store import Store
from shared.store.failures import MAX_FAILURES, Failures, Summary

MAX_LISTED = 100


async def listed(store: Store, text: str) -> list[Summary]:
    """The text is a room, a user, or anything with an id in it, such as a player's whole message."""
    wanted = text.strip().lower()
    found = await Failures(store).latest(MAX_FAILURES if wanted else MAX_LISTED)
    return [each for each in found if each.id in wanted or wanted in f"{each.room} {each.user}".lower()][
        :MAX_LISTED
    ]


async def recording(store: Store, failure: str) -> bytes:
    if (found := await Failures(store).recording(failure)) is None:
        raise ApiError("not_found", "no failure has that id. Only the latest are kept, for up to a week")
    return found
