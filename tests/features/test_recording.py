"""Recording matches and reading them back, in SQLite and in PostgreSQL."""

import asyncio
import contextlib
import itertools
from random import Random

import pytest
from msgspec import json
from msgspec.structs import replace

from salas import Player
from services.history import service
from services.history.outbox import Outboxes
from services.history.queries import Queries
from services.history.schema import Position
from services.history.sql.reads import Board, MatchFilter
from shared import api, catalogue
from shared.messages import encode
from shared.settings import Settings
from shared.store import StoreError
from tests.features.steps import finished, post, recorder

pytestmark = pytest.mark.parametrize("redis_url", ["plain_redis"], indirect=True)

GAMES = catalogue.load(Settings())


@pytest.fixture
def record(store, history):
    async def record(*matches, days=None):
        await post(store, *matches)
        await recorder(store, history, days).catch_up()
        assert await Outboxes(store).length() == 0

    return record


@pytest.fixture
def ask(store, history):
    """Answers a query as the API would."""

    async def ask(name, **parameters):
        body = await Queries(GAMES, store, history.database).handlers[name]({"limit": "100", **parameters})
        return json.decode(json.encode(body))

    return ask


async def everything(ask, name, **parameters):
    page = {"items": [], "next": ""}
    while page["next"] is not None:
        page = await ask(name, cursor=page["next"], **parameters) | {"before": page["items"]}
        page["items"][:0] = page["before"]
    return page["items"]


async def stats(history, user, board="pica"):
    return (await history.profiles([user]))[user].stats[board]


async def stored_ids(history, **wanted):
    return [
        match.id
        for match in (await history.list_matches(MatchFilter(**wanted), 1000, None, backwards=False)).entries
    ]


async def test_a_match_comes_back_as_it_went_in(record, ask):
    odd = Player("guest", "Ñ 😀 '); DROP TABLE--", team=1)
    match = finished("ana", odd, Player("bot-1", "Bot", bot="hard"), replay=b'{"a":"\\u0000","b":1e400}')
    await record(match)
    assert await ask("match", id=match.id) == {
        "id": match.id,
        "game": "pica",
        "startedAt": json.decode(json.encode(api.moment(match.ended - 9))),
        "endedAt": json.decode(json.encode(api.moment(match.ended))),
        "reason": "guessed",
        "rated": False,
        "players": [
            {"user": "ana", "name": "Ana", "bot": None, "rank": 1},
            {"user": None, "name": odd.name, "bot": None, "rank": 2, "team": 1},
            {"user": None, "name": "Bot", "bot": "hard", "rank": 3},
        ],
    }


async def test_no_match_can_hold_up_the_rest(record, history):
    awkward = finished("ana", "ben", ranks=(2**62, -(2**62)), reason="a\0b", replay=b'"\\u0000"'), finished()
    await record(*awkward, usual := finished("ana", "ben"))
    assert await stored_ids(history) == [match.id for match in (*awkward, usual)]
    assert await history.replays([awkward[0].id]) == {awkward[0].id: b'"\\u0000"'}


async def test_a_crash_after_any_step_neither_loses_nor_repeats_a_match(store, history, record, monkeypatch):
    run = store.run

    async def dying(*arguments, **options):
        results = await run(*arguments, **options)
        if next(steps_left) == 0:
            raise StoreError
        return results

    for steps in itertools.count(1):
        steps_left = itertools.count(steps - 1, -1)
        await post(store, finished("ana", "ben"), finished("ana", "cai"))
        with monkeypatch.context() as patch, contextlib.suppress(StoreError):
            patch.setattr(store, "run", dying)
            await recorder(store, history).catch_up()
        await record()
        assert (len(await stored_ids(history)), (await stats(history, "ana")).won) == (2 * steps, 2 * steps)
        if next(steps_left) >= 0:
            break
    assert steps > 6


async def test_racing_recorders_record_each_match_once(store, history, open_history, history_settings):
    matches = [finished("ana", f"user{number}") for number in range(300)]
    others = [await open_history(**history_settings) for _ in range(3)]
    await post(store, *matches)
    while await Outboxes(store).length():
        await asyncio.gather(*(recorder(store, each).catch_up() for each in others))
    assert await stored_ids(history) == [match.id for match in matches]
    assert (await stats(history, "ana")).won == 300


async def test_an_entry_that_a_failover_brings_back_is_not_recorded_again(record, history):
    match = finished("ana", "ben")
    for posted in (match, finished("cai", "dee"), match):
        await record(posted)
    assert (await stats(history, "ana")).won == 1


async def test_quick_match_gets_each_rating_and_a_newcomers_for_the_rest(
    store, record, history_settings, monkeypatch
):
    await record(finished("ana", "ben"))
    monkeypatch.setattr(service, "RATINGS_SECONDS", None)
    running = asyncio.create_task(
        (
            history := service.HistoryService(
                Settings(**history_settings), GAMES, None, store, in_memory=True
            )
        ).run()
    )
    assert await history.ratings("pica", "", ["ben", "", "ana", "cai"]) == [927, 1000, 1138, 1000]
    assert await history.ratings("pica", "blitz", ["ana"]) == [1000]
    running.cancel()
    await asyncio.wait([running])


async def test_ratings_follow_results_in_each_game_apart(record, history):
    await record(finished("ana", "ben"), finished("ben", "ana", game="other"))
    assert [(await stats(history, user)).rating for user in ("ana", "ben")] == [1138, 927]
    await record(finished("cai", "dee", "eva", ranks=(1, 2, 2)), finished("ana", "ben", ranks=(1, 1)))
    ana, ben, cai, dee, eva = [await stats(history, user) for user in ("ana", "ben", "cai", "dee", "eva")]
    assert (ana.won, ana.drawn, ana.lost, ben.won, ben.drawn, ben.lost) == (1, 1, 0, 0, 1, 1)
    assert 0 < ana.rating - ben.rating < 1138 - 927
    assert cai.rating > dee.rating == eva.rating
    leaders = await history.leaders(Board("other"), 10, None)
    assert [profile.user for profile in leaders.entries] == [
        "ben",
        "ana",
    ]


@pytest.mark.parametrize(
    ("rival", "rated", "won"),
    [(Player("bot-1", bot="hard"), True, 1), (Player("guest"), True, 1), ("ben", False, 1), ("ana", True, 0)],
    ids=["a bot", "a guest", "the game says so", "oneself"],
)
async def test_unrated_matches(record, history, ask, rival, rated, won):
    await record(finished("ana", rival, rated=rated))
    ana = (await stats(history, "ana")).public()
    assert (ana.played, ana.won, ana.rating) == (won, won, None)
    assert [match["rated"] for match in (await ask("matches", user="ana"))["items"]] == [False]
    assert (await history.leaders(Board("pica"), 10, None)).entries == []
    with pytest.raises(api.ApiError, match="no rating"):
        await ask("rank", user="ana", game="pica")


async def test_partners_are_rated_together_and_a_win_never_lowers_a_rating(record, history):
    def in_teams(*users):
        return [Player(user, user=user, team=number // 2) for number, user in enumerate(users)]

    async def ratings():
        return [(await stats(history, user)).rating for user in ("star", "novice", "cai", "dee")]

    await record(
        *(finished("star", f"rival{n}") for n in range(60)), finished("cai", "novice"), finished("cai", "dee")
    )
    before = await ratings()
    await record(finished(*in_teams("star", "novice", "cai", "dee"), ranks=(1, 1, 2, 2)))
    after = await ratings()
    assert after[0] >= before[0] and after[1] > before[1] and after[2] < before[2]
    # As a game that knows nothing of teams reports it.
    await record(finished("star", "novice", "cai", "dee", ranks=(1, 1, 2, 2)))
    assert (await ratings())[0] >= after[0]


async def test_bots_modes_and_abandoned_matches_are_kept_apart(record, ask):
    await record(
        finished("ana", "ben"),
        finished("ana", Player("bot-1", bot="easy")),
        finished("ana", "ben", ranks=(1, 1), reason="abandoned", rated=False),
        finished("ben", "ana", mode="blitz"),
    )
    games = (await ask("player", user="ana"))["games"]
    bots = {"played": 1, "won": 1, "drawn": 0, "lost": 0}
    assert games["pica"] == {
        "played": 2,
        "won": 2,
        "drawn": 0,
        "lost": 0,
        "rating": 1138,
        "againstBots": bots,
    }
    assert games["pica/blitz"]["rating"] == 927
    for mode, best in (("", "ana"), ("blitz", "ben")):
        first = (await ask("leaderboard", game="pica", mode=mode))["items"][0]
        assert (first["user"], first["played"], first["won"]) == (best, 1, 1)


async def test_each_players_own_rank_is_their_line_of_the_leaderboard(record, ask):
    random, users = Random(1), [f"{letter}{mark}" for letter in "aB_-09" for mark in ("", "-", "z", "A")]
    # Pairs that play once tie with each other, and the rest move about.
    await record(*(finished(*users[n : n + 2]) for n in range(0, len(users), 2)))
    await record(*(finished(*random.sample(users[:10], 2)) for _ in range(30)))
    await ask("erase", user=users.pop(3))
    board = await everything(ask, "leaderboard", game="pica", limit="5")
    ratings = [line["rating"] for line in board]
    assert len(board) == len(users) and len(set(ratings)) < len(users) - 10
    assert [line["rank"] for line in board] == [ratings.index(rating) + 1 for rating in ratings]
    assert board == sorted(board, key=lambda line: (-line["rating"], line["user"]))
    assert [await ask("rank", user=line["user"], game="pica") for line in board] == board


async def test_head_to_head_counts_only_matches_as_rivals(record, ask):
    partners = [Player(user, user=user, team=team) for user, team in (("ana", 0), ("ben", 0), ("cai", 1))]
    await record(
        finished("ana", "ben"),
        finished("cai", "ana", "ben", private=True),
        finished("ben", "ana"),
        finished("ana", "ben", ranks=(1, 1), game="sketchrace"),
        finished("ana", "ben", ranks=(1, 1), reason="abandoned"),
        finished(*partners, ranks=(1, 1, 2)),
        finished("ana", "cai"),
    )
    assert (await ask("head_to_head", user="ana", rival="ben"))["games"] == {
        "pica": {"played": 3, "won": 2, "drawn": 0, "lost": 1},
        "sketchrace": {"played": 1, "won": 0, "drawn": 1, "lost": 0},
    }
    public = await ask("head_to_head", user="ben", rival="ana", public_only="1")
    assert public["games"]["pica"] == {"played": 2, "won": 1, "drawn": 0, "lost": 1}
    for viewer, played in (("ana", 3), ("cai", 3), ("dee", 2)):
        seen = await ask("head_to_head", user="ben", rival="ana", public_only="1", viewer=viewer)
        assert seen["games"]["pica"]["played"] == played
    assert (await ask("head_to_head", user="ana", rival="nobody"))["games"] == {}


async def test_every_list_has_the_public_matches_and_the_viewers_own(record, ask):
    random, users = Random(1), ["ana", "ben", "cai", "dee", Player("guest")]
    matches = [
        finished(
            *random.sample(users, 2), private=random.random() < 0.8, game=random.choice(["pica", "other"])
        )
        for _ in range(200)
    ]
    await record(*matches)

    def has(match, user):
        return any(each.player.user == user for each in match.result.standings)

    for viewer, wanted in itertools.product(("", "ana", "ben"), ({}, {"game": "pica"}, {"user": "ana"})):
        shown = await everything(ask, "matches", public_only="1", viewer=viewer, limit="7", **wanted)
        assert [match["id"] for match in shown] == [
            match.id
            for match in reversed(matches)
            if not match.result.private or (viewer and has(match, viewer))
            if match.game == wanted.get("game", match.game) and ("user" not in wanted or has(match, "ana"))
        ]


async def test_no_cursor_gives_away_a_private_match(record, ask):
    matches = [finished("ana", "ben", private=private) for private in (False, True, False, True)]
    await record(*matches)
    position = api.read_cursor((await ask("matches", public_only="1", limit="1"))["next"], Position)
    assert position.id == matches[2].id
    shown = await everything(ask, "matches", public_only="1", limit="1")
    assert [match["id"] for match in shown] == [matches[2].id, matches[0].id]


@pytest.mark.parametrize("position", [(2**62, "a"), (-1, "a"), (5, "\0")])
async def test_a_made_up_cursor_is_refused(ask, position):
    with pytest.raises(api.ApiError, match="cursor"):
        await ask("matches", cursor=api.write_cursor(position))


async def test_an_erased_user_is_gone_even_from_a_match_that_was_waiting(store, record, history, ask):
    theirs = [finished("ana", "ben", replay=b'"Ana said hello"') for _ in range(520)]
    await record(*theirs, other := finished("ben", "cai"))
    await post(store, waiting := finished("ana", "cai", days_ago=0.01, replay=b'"Ana again"'))
    await ask("erase", user="ana")
    await record()

    ids = [match.id for match in (*theirs, waiting)]
    assert set((await history.replays(ids)).values()) == {b"null"}
    assert "ana" not in str(await everything(ask, "matches")).lower()
    assert (await history.profiles(["ana"]), await stored_ids(history, user="ana")) == ({}, [])
    assert {line["user"] for line in (await ask("leaderboard", game="pica"))["items"]} == {"ben", "cai"}
    assert (await stats(history, "ben")).played == len(await stored_ids(history, user="ben")) == 521
    assert await history.replays([other.id]) == {other.id: other.result.replay}


async def test_a_retention_removes_old_matches_and_idle_players(record, history, ask):
    recent = finished("cai", "ana", days_ago=1)
    await record(finished("ben", "ana", days_ago=3), recent)
    await record(days=2)
    assert await stored_ids(history, user="ana") == [recent.id]
    assert sorted(await history.profiles(["ana", "ben", "cai"])) == ["ana", "cai"]
    assert (await stats(history, "ana")).lost == 2
    assert (await ask("rank", user="ana", game="pica"))["rank"] == 2


async def test_a_trim_spares_a_match_whose_entry_was_not_deleted(store, record, history, monkeypatch):
    async def crash(*_):
        raise StoreError

    await post(store, finished("ana", "ben", days_ago=3), finished("ana", "ben"))
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(Outboxes, "delete", crash)
        await recorder(store, history).catch_up()
    await record(days=2)
    assert (await stats(history, "ana")).won == 2


async def test_without_a_retention_history_is_kept_for_good(record, history):
    await record(finished("ana", "ben", days_ago=4000))
    await record()
    assert len(await stored_ids(history)) == len(await history.profiles(["ana"])) == 1


async def test_of_two_endings_that_wait_together_the_first_stands(store, record, history):
    first = finished("ana", "ben")
    await store.client.rpush(
        store.keys.outbox(0), encode(first), encode(replace(finished("ben", "ana"), id=first.id))
    )
    await record()
    assert ((ana := await stats(history, "ana")).won, ana.lost) == (1, 0)


async def test_an_entry_in_an_unknown_format_is_left_and_holds_up_no_other(store, history):
    outbox, newer = store.keys.outbox(0), encode(replace(finished("cai", "dee"), format=99))
    await store.client.rpush(outbox, newer, b"\xc1")
    await post(store, finished("ana", "ben"))
    await recorder(store, history).catch_up()
    assert await store.client.lrange(outbox, 0, -1) == [newer, b"\xc1"]
    assert len(await stored_ids(history)) == 1
