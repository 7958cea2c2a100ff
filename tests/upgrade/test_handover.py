"""What one version leaves in Redis is taken up by the other, with no process of the first left to do it."""

import pytest

from tests.features.steps import Api, beat, known, queue, seated, store_of
from tests.support import pica
from tests.support.observe import eventually

both_directions = pytest.mark.parametrize(("first", "second"), [("old", "new"), ("new", "old")])


@both_directions
async def test_a_deadline_set_by_one_version_fires_under_the_other(mixed, clients, first, second):
    _, worker = await mixed.start(first, "gateway", "rooms")
    host, guest = await clients.on(mixed.deployment).many(2)
    host.emit("create_room", {"turnSeconds": 1}, ack=True)
    guest.emit("join_room", {"code": (await host.expect_ack())["code"]})
    for player in (host, guest):
        await player.until("game_start")

    # No timer has run so far, so the deadline is still in Redis.
    await mixed.stop(worker)
    await mixed.start(second, "rooms", "timer")
    for player in (host, guest):
        await player.expect("turn_changed", {"currentTurn": "guest", "turnNumber": 1})


@both_directions
async def test_a_quick_match_and_its_history_cross_versions(mixed, clients, http, first, second):
    *_, matchmaker = await mixed.start(first, "gateway", "rooms", "matchmaker")
    await mixed.start(second, "gateway")
    players, api = clients.on(mixed.deployment), Api(http, mixed.deployment)
    ana, ben = await known(players, "Ana"), await known(players, "Ben")

    # The first version stores Ana's ticket, and the second pairs it with Ben's.
    await queue(ana)
    async with store_of(mixed.deployment) as store:
        await eventually(lambda: store.client.hlen(f"{store.keys.prefix}:{{quick:pica}}:tickets"), 1)
    await mixed.stop(matchmaker)
    [matchmaker] = await mixed.start(second, "matchmaker")
    await queue(ben)
    loser, winner = await seated(ana, ben)

    # The first version's worker ends the match, and the second version records it.
    await pica.begin(loser, winner)
    await pica.finish(loser, winner)
    [match] = await api.matches_of(winner)
    replay = await api.get(f"matches/{match['id']}/replay")
    assert {player["user"]: player["rank"] for player in match["players"]} == {winner.user: 1, loser.user: 2}

    # The first version reads that record, and adds to the same players' statistics.
    await mixed.stop(matchmaker)
    await mixed.start(first, "matchmaker")
    assert await api.matches_of(loser) == [match]
    assert await api.get(f"matches/{match['id']}/replay") == replay
    assert [(await api.statistics(player))["rating"] for player in (winner, loser)] == [1138, 927]
    await beat(await known(players, "Winner", winner.key), await known(players, "Loser", loser.key))
    await api.matches_of(winner, 2)
    statistics = await api.statistics(winner)
    assert (statistics["played"], statistics["won"]) == (2, 2)
    assert statistics["rating"] > 1138
