"""Standing in for the old servers: their ports, and their page."""

from salas_cli.launcher import free_port
from tests.support import pica
from tests.support.observe import status


async def test_one_gateway_listens_on_several_ports_and_serves_the_operators_folder(
    deploy, clients, http, tmp_path
):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").write_text("<h1>The old page</h1>")
    (tmp_path / "private.txt").write_text("beside the folder")
    ports = [free_port() for _ in range(3)]
    await deploy(port=ports, static_dir=tmp_path / "site")

    first, second, third = (f"http://127.0.0.1:{port}" for port in ports)
    await pica.play(await clients.stock(first), await clients.stock(second))
    async with http.get(third) as page:
        assert await page.text() == "<h1>The old page</h1>"
    assert await status(f"{third}/socket.io/socket.io.js") == 200
    assert await status(f"{third}/..%2Fprivate.txt") == 404
