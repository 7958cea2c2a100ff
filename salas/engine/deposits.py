"""What a room does when the ledger has settled its movements, and when a player with funds has left."""

from collections.abc import Collection

from msgspec.structs import replace

from salas.engine import funds
from salas.engine.runner import RuleRunner
from salas.engine.state import Movement
from salas.refusal import Refusal


def take_settlement(runner: RuleRunner, escrow: str, last: str, accepted: Collection[str]) -> None:
    """All movements up to the one named `last` are settled. A repeat finds none of them, and does nothing."""
    held = runner.room.funds
    ids = [each.id for each in held.movements] if held and held.id == escrow else []
    for _ in range(ids.index(last) + 1 if last in ids else 0):
        held = runner.room.funds
        assert held
        movement = held.movements[0]
        runner.room.funds = replace(
            held, settled=held.settled + 1, last=movement.id, movements=held.movements[1:]
        )
        if movement.amount > 0:
            _answer_deposit(runner, movement, is_accepted=movement.id in accepted)


def close_if_void(runner: RuleRunner, escrow: str) -> None:
    """The ledger has paid this escrow out, so any funds that the room shows for it are no longer there."""
    if runner.room.funds and runner.room.funds.id == escrow:
        runner.close("room_lost", "lost")


def return_to_leavers(runner: RuleRunner) -> None:
    if held := runner.room.funds:
        for holder in funds.absent(
            held, {seat.player.id for seat in runner.room.seats if not seat.spectator}
        ):
            held = runner.room.funds = funds.release(held, holder, runner.config.new_id())
            runner.changed = True


def _answer_deposit(runner: RuleRunner, deposit: Movement, *, is_accepted: bool) -> None:
    """A deposit that `on_deposit` refuses, or fails on, goes back."""
    room, holder, asset, amount = runner.room, deposit.holder, deposit.asset, deposit.amount
    seat = next((seat for seat in room.seats if seat.player.id == holder and not seat.spectator), None)
    if not is_accepted:
        runner.refuse([seat.number] if seat else [], runner.game.refusal("insufficient_funds"))
        return
    assert room.funds
    without = room.funds
    room.funds, runner.changed = funds.add(without, holder, deposit.user, asset, {deposit.user: amount}), True
    if seat and runner.game.hooks.deposit:
        try:
            runner.run("on_deposit", runner.game.hooks.deposit, seat.player, asset, amount)
        except Refusal as refusal:
            room.funds = funds.pay_out(without, holder, asset, {deposit.user: amount}, runner.config.new_id())
            runner.refuse([seat.number], refusal)
