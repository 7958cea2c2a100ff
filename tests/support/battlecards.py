"""Battlecards relays any JSON, which makes it the game to test the wire with."""


async def seat(host, guest):
    """Returns the room's code."""
    host.emit("create_room", ack=True)
    code = (await host.expect_ack())["code"]
    guest.emit("join_room", {"code": code})
    await host.until("game_start")
    await guest.until("game_start")
    return code


async def relay(sender, receiver, value):
    """`value` is the very next thing that the receiver gets."""
    sender.emit("game_event", value)
    await receiver.expect("game_event", value)


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value
