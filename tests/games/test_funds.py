"""Funds in the test kit, and the ledger's rule for a statement."""

import contextlib
from random import Random

import pytest

from salas import Refusal
from salas.engine import escrow, funds
from salas.engine.escrow import Escrow, Statement
from salas.engine.state import Funds
from salas.testing import Arena
from tests.support.bank import CHIPS, game


def table(*names, **options):
    arena = Arena(game, **{"balance": 100} | options)
    players = [arena.connect(name, subject=name if name != "guest" else "") for name in names]
    players[0].send("open")
    for player in players[1:]:
        player.send("sit", players[0].code)
    return arena, *players


def act(player, what, amount=0, **more):
    player.send("act", {"what": what, "amount": amount, **more})


def balances(arena, *names):
    return [arena.balance(name, CHIPS) for name in names]


def test_a_deposit_is_answered_by_the_hook_or_by_a_refusal():
    arena, ana, guest = table("ana", "guest")
    for amount in (60, 60, 13, 0, -5):
        act(ana, "deposit", amount)
    act(guest, "deposit", 1)
    assert ana.payloads("deposited") == [{"by": "ana", "amount": 60}]
    codes = [error["code"] for error in ana.payloads("salas:error") + guest.payloads("salas:error")]
    assert codes == ["insufficient_funds", "refused", "bad_payload", "bad_payload", "insufficient_funds"]
    assert (arena.balance(ana, " Chips "), ana.view["state"]["funds"]) == (40, {"ana": 60})


@pytest.mark.parametrize("reason", ["idle", "backend", "operator", "quarantined"])
def test_at_the_end_players_keep_their_winnings_and_a_pot_goes_back_in_proportion(reason):
    arena, ana, ben, cai = table("ana", "ben", "cai")
    for player, paid in ((ana, 30), (ben, 10)):
        act(player, "deposit", 50)
        act(player, "pay", paid)
    act(cai, "win", 20)
    arena.close_room(ana.code, reason)
    assert balances(arena, "ana", "ben", "cai") == [85, 95, 120]


def test_a_leaver_takes_their_funds_and_what_a_guest_won_goes_back_to_who_paid_it():
    arena, ana, ben, guest = table("ana", "ben", "guest")
    act(ana, "deposit", 50)
    act(ana, "pay", 20, target="guest")
    act(ana, "pay", 5)
    ana.send("salas:leave")
    assert balances(arena, "ana") == [75]
    guest.send("salas:leave")
    act(ben, "deposit", 10)
    act(ben, "pay", 10, target="ana")
    assert (balances(arena, "ana", "ben"), ben.view["state"]["funds"]) == ([105, 90], {"pot": 5})


@pytest.mark.parametrize("what", ["remove", "close"])
def test_a_deposit_that_comes_too_late_goes_back(what):
    arena, ana, ben = table("ana", "ben", deposit_seconds=1)
    act(ana, "deposit", 50)
    act(ana, what)
    arena.advance(5)
    assert (balances(arena, "ana"), ben.payloads("deposited")) == ([100], [])


def test_more_than_a_holder_has_is_refused():
    _, ana = table("ana")
    act(ana, "deposit", 50)
    act(ana, "pay", 51)
    assert (ana.payloads("salas:error")[0]["code"], ana.view["state"]["funds"]) == (
        "insufficient_funds",
        {"ana": 50},
    )


@pytest.mark.parametrize("seed", range(20))
def test_whatever_is_done_nothing_is_made_or_lost(seed):
    random, names = Random(seed), ["ana", "ben", "cai"]
    arena, *players = table(*names, "guest", deposit_seconds=random.choice([0, 1]))
    for _ in range(150):
        what, target = (
            random.choice(["deposit", "pay", "pay", "win", "withdraw"]),
            random.choice([*names, "guest", "pot", "pot"]),
        )
        act(
            random.choice(players),
            "remove" if random.random() < 0.01 else what,
            random.randint(1, 30),
            target=target,
        )
        arena.advance(random.choice([0, 0, 0.6]))
    with contextlib.suppress(KeyError):
        arena.close_room(next(iter(arena.states), ""))
    arena.advance(5)
    assert sum(balances(arena, *names)) == 300


def test_a_backend_cannot_debit_more_than_a_user_has():
    arena = Arena(game)
    arena.credit("ana", CHIPS, 5)
    with pytest.raises(Refusal):
        arena.credit("ana", CHIPS, -6)
    assert balances(arena, "ana") == [5]


def after_a_deposit():
    """The ledger, the balances, and the room's funds once it knows that Ana's 50 have come."""
    held, ledger, owned = (
        funds.request(Funds("e"), "ana", "ana", CHIPS, 50, "d"),
        Escrow("e"),
        {("ana", CHIPS): 100},
    )
    for _ in range(2):
        escrow.settle(ledger, Statement.of(held, closed=False), owned)
    assert (ledger.accepted, owned) == (["d-1"], {("ana", CHIPS): 50})
    return ledger, owned, funds.add(Funds("e", settled=1, last="d-1"), "ana", "ana", CHIPS, {"ana": 50})


@pytest.mark.parametrize("again", ["withdrawn", "closed", "at rest"])
def test_a_cash_out_that_redis_has_forgotten_is_not_paid_twice(again):
    ledger, owned, held = after_a_deposit()
    escrow.settle(ledger, Statement.of(funds.withdraw(held, "ana", CHIPS, "w"), closed=False), owned)
    held = funds.withdraw(held, "ana", CHIPS, "x") if again == "withdrawn" else held
    assert escrow.settle(ledger, Statement.of(held, closed=again == "closed"), owned) == []
    assert ledger.closed and owned == {("ana", CHIPS): 100}


@pytest.mark.parametrize("is_lost", [True, False])
def test_a_room_that_is_lost_or_claims_too_much_pays_what_it_took_in(is_lost):
    ledger, owned, held = after_a_deposit()
    greedy = Statement.of(funds.add(held, "ben", "ben", CHIPS, {"ben": 1}), closed=True)
    [entry] = escrow.settle(ledger, None if is_lost else greedy, owned)
    assert (entry.reason, owned) == ("room_lost", {("ana", CHIPS): 100})
