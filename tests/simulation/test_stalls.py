"""Which rooms a gateway's heartbeat names."""

from services.gateway.bus.stalls import MAX_ROOMS_PER_GAME, REPORT_SECONDS, Stalls
from shared.messages import HandleEvents, Leave


def move(game, code):
    return HandleEvents(game, code, "connection", 1, [])


def test_a_wait_counts_from_the_first_send_and_is_reported_for_a_while_after_its_end():
    stalls = Stalls()
    for now in (0, 1):
        stalls.posted("key", move("pica", "A"), now)
        assert stalls.report(now) == []
    stalls.ended("key", 1.6)
    assert stalls.report(1.5 + REPORT_SECONDS) == ["pica:A"]
    assert stalls.report(1.7 + REPORT_SECONDS) == []


def test_nobody_waits_for_a_goodbye():
    stalls = Stalls()
    stalls.posted("key", Leave("pica", "A", "connection", 1, 0, dropped=True), 0)
    assert stalls.report(5) == []


def test_a_game_is_named_in_place_of_too_many_of_its_rooms():
    stalls = Stalls()
    for number in range(MAX_ROOMS_PER_GAME + 1):
        stalls.posted(number, move("pica", str(number)), 0)
    stalls.posted("other", move("sketchrace", "B"), 0)
    assert stalls.report(2) == ["pica", "sketchrace:B"]


def test_a_long_command_is_no_stall_while_its_room_makes_progress():
    stalls = Stalls()
    stalls.posted("key", move("pica", "A"), 0)
    for now in range(1, 5):
        stalls.progressed("key", now)
    assert stalls.report(5) == []
    stalls.progressed("key", 6)
    assert stalls.report(6) == ["pica:A"]
