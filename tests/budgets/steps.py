async def room_of_two(players, **options):
    host, guest = await players.raw(**options), await players.raw()
    host.emit("open", ack=True)
    code = (await host.until("(ack)"))["code"]
    guest.emit("enter", code, ack=True)
    await guest.expect_ack()
    return host, guest, code


async def expect_refusal(client, code):
    assert (await client.until("salas:error"))["code"] == code


async def expect_closed(clients, reason):
    for client in clients:
        await client.until("salas:left", {"reason": reason})


async def move(client):
    client.emit("move")
    return await client.until("moved")


def logged(deployment, *texts):
    """Whether one line has all of these."""
    lines = [line for service in deployment.services for line in service.log().splitlines()]
    return any(all(text in line for text in texts) for line in lines)
