"""The gateway's own accounts of waiting: what it reports to a room, and what it takes for overload."""

from services.gateway.bus.credit import Lane, Pending
from services.gateway.connection.delay import Delay, RunningClock
from shared.messages import Wake


def test_an_event_that_came_late_is_reported_as_one_span_however_often():
    now = [0.0]
    clock, delay = RunningClock(lambda: now[0]), Delay(0, 0)

    def run_until(seconds):
        while now[0] < seconds:
            now[0] += 0.25
            clock.read()

    run_until(3)
    delay.heard(1000, clock.read())
    delay.delivered(1000, clock.read())
    run_until(5)
    assert delay.report(clock) == (3000, None)  # The room gives back 3000 to 5000.
    delay.heard(5000, clock.read())
    assert delay.report(clock) == (5000, (3000, 5000))
    assert delay.report(clock) == (5000, None)


def test_a_lane_is_behind_only_for_lack_of_credit():
    lane = Lane(credit=1)
    lane.waiting["old"] = Pending(Wake("pica", "A"), since=9)
    lane.review(now=10)
    assert not lane.is_behind(now=10)
    lane.take(now=10)
    lane.waiting["kept"] = Pending(Wake("pica", "B"), since=10)
    lane.review(now=11)
    assert lane.is_behind(now=11)
