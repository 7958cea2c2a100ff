"""`/api/lookup`: a room's state for whoever has its code."""

import asyncio

import pytest
from msgspec import Struct

import salas
from services.gateway.api.codes import MAX_GUESSES, guesses
from shared import catalogue
from shared.settings import Settings
from tests.features.steps import Api, known
from tests.support import pica

WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
MESSAGES = (
    "Código: {}",
    "Sala {}",
    "Código de la sala\n{}\nCopiar",
    "código:{}",
    "«{}».",
    "*{}*",
    "\u200e{}\u200b\ufeff",
    "Hola amigos, juegas? Entra con {}, porfa 🎉",
    "The room is {} and we start at 8",
    "[12:30, 2/1/2027] Ana: vente a jugar, la clave es _{}_ vale?",
    "Look: https://play.example/#/pica/{}?utm_source=x).",
    "https://studio.example/join?room={}&lang=es",
    "房间{}。",
)


class State(Struct):
    pass


def tickets(random):
    return f"{''.join(random.choices('ACEHKMRT', k=3))}-{random.randrange(1000, 10000)}"


def read_ticket(typed: str):
    letters = typed.replace("-", "").upper()
    return f"{letters[:3]}-{letters[3:]}"


STUDIO = salas.Game("studio", State, new_code=tickets, read_code=read_ticket)
STUDIO.creates("open")(lambda room, player: None)
GAMES = [*catalogue.load(Settings()).games.values(), *catalogue.Catalogue([STUDIO]).games.values()]


def tried(typed):
    return [room for guess in guesses(typed, GAMES, 64) for room in guess]


@pytest.mark.parametrize(
    "room",
    [
        ("pica", "FUE8AC"),
        ("pica", "FUEZAC"),
        ("battlecards", "234567"),
        ("sketchrace", "fuezac"),
        ("studio", "KAT-2041"),
    ],
)
def test_a_code_is_found_in_whatever_people_paste(room):
    _, code = room
    halves = f"{code[:3]} {code[3:].lstrip('-')}"
    for spelling in (code, code.lower(), code.translate(WIDE), "\u200b".join(code), halves):
        for message in MESSAGES:
            if spelling != halves or not ("https" in message or "房间" in message):
                assert room in tried(message.format(spelling)), message.format(spelling)


@pytest.mark.parametrize("name", ["olivo", "mi cuarto", "sala grande", "fue8ac-2"])
def test_a_room_that_players_named_is_found_before_any_part_of_its_name(name):
    link = f"http://salas.example/#/sketchrace/{name.replace(' ', '%20')}"
    for typed in (name, f"Sala {name}", f"Room code: {name.upper()}.", f"ven a “{name}” ya", f"{link}."):
        codes = [code for game, code in tried(typed) if game == "sketchrace" and code in name]
        assert codes[0] == name, typed


def test_the_words_around_a_code_are_not_taken_for_rooms():
    assert not {"sala", "hola", "código"} & {code.lower() for _, code in tried("Hola! Código: Sala FUE8AC")}


def test_a_list_of_codes_is_tried_only_so_far_and_one_at_a_time():
    codes = [f"ABC{first}{second}Z" for first in range(2, 10) for second in range(2, 10)]
    found = guesses(" ".join(codes), GAMES, 64)
    assert [{code.upper() for _, code in guess} for guess in found] == [
        {code} for code in codes[:MAX_GUESSES]
    ]


async def test_a_room_is_found_however_its_code_is_typed_and_shows_no_player(players, api):
    ana, ben = await known(players, "Ana"), await known(players, "Ben")
    code = await pica.seat(ana, ben)
    room = {"game": "pica", "code": code, "phase": "choosing", "players": 2}
    for typed in (code, f" {code.lower()} ", f"{code[:3]} {code[3:]}", f"Sala {code}", f"Código: {code}"):
        assert await api.items("lookup", code=typed) == [room]


async def test_letters_and_digits_that_look_alike_are_told_apart_by_the_rooms_that_exist(players, api):
    for code in ("901017", "olivo"):
        owner = await players.stock()
        owner.emit("join", {"roomId": code, "name": "Ana"})
        await owner.until("user-list")
    for typed, code in (("9oI OI7", "901017"), ("0l1v0", "olivo")):
        assert [(room["game"], room["code"]) for room in await api.items("lookup", code=typed)] == [
            ("sketchrace", code)
        ]


async def test_a_search_that_finds_nothing_counts_as_a_wrong_code(deploy, clients, http):
    deployment = await deploy(wrong_codes_per_minute=2)
    api, ana = Api(http, deployment), await clients.on(deployment).stock()
    code = await pica.create(ana)
    assert (await api.error("lookup"))[:2] == (400, "bad_request")
    for _ in range(3):
        assert len(await api.items("lookup", code=code)) == 1
    for _ in range(2):
        assert await api.items("lookup", code="nope") == []
    assert (await api.error("lookup", params={"code": code}))[:2] == (429, "api_rate")


async def test_neither_a_burst_nor_a_known_code_among_guesses_gets_past_the_quota(deploy, clients, http):
    deployment = await deploy(wrong_codes_per_minute=6)
    api, code = Api(http, deployment), await pica.create(await clients.on(deployment).stock())

    async def statuses(typed):
        responses = await asyncio.gather(*(api.request("lookup", params={"code": typed}) for _ in range(20)))
        return sorted(response.status for response in responses)

    assert await statuses(code) == [200] * 20
    # The whole text is one wrong code, and each of the first two words another.
    assert len(await api.items("lookup", code=f"AAAAA2 AAAAA3 {code}")) == 1
    assert await statuses("AAAAA4") == [200] * 3 + [429] * 17
