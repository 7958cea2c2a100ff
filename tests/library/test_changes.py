"""The library is sent what has changed in a view, and hands the page a whole one."""

from bench import quiz
from tests.support.observe import eventually


async def test_a_move_costs_little_on_the_wire_however_long_the_history(deploy, library, proxy_to, clients):
    deployment = await deploy(game=quiz.__file__)
    proxy = await proxy_to(deployment.gateways[0])
    ana, ben = library.connect(proxy.url), await clients.on(deployment).raw(auth={"views": True})
    code = (await ana.call("create", "quiz"))["code"]
    ben.emit("salas:join", {"game": "quiz", "code": code})
    await ben.until("salas:view")
    await ana.send("salas:start")
    await ana.send("fill", 100)
    proxy.traffic.clear()
    for number in range(10):
        await ana.send("answer", number)
        ben.emit("answer", 1, ack=True)
        await ben.until("(ack)")
    await eventually(lambda: ana.last("(view)")["state"]["round"], 10)
    assert 0 < len(proxy.traffic) < 20 * 1000

    await eventually(lambda: ben.history[-1].data["state"]["round"], 10)
    whole = ben.history[-1].data
    assert ana.last("(view)") == whole | {"you": whole["players"][0]["id"]}
    assert len(whole["state"]["history"]) == 2020
