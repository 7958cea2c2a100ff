"""A studio's own games: by file, by module and by entry point."""

from salas_cli.launcher import free_port

GAME = """
import msgspec
import salas

class State(msgspec.Struct):
    pass

game = salas.Game({name!r}, State)

@game.creates({entry!r})
def create(room: salas.Room[State], player: salas.Player) -> None:
    room.send(player.id, "opened", {name!r})
"""


def write_game(folder, name, entry=None):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.py").write_text(GAME.format(name=name, entry=entry or f"open-{name}"))
    return folder / f"{name}.py"


async def test_games_load_by_file_module_and_entry_point(salas, clients, tmp_path):
    site = tmp_path / "site"
    write_game(site, "by_module")
    write_game(site, "by_entry_point")
    (info := site / "studio-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: studio\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[salas.games]\nby_entry_point = by_entry_point:game\n")
    file = write_game(tmp_path, "by_file")

    port = free_port()
    await salas(
        "up", "--game", file, "--game", "by_module", port=port, env={"PYTHONPATH": str(site)}
    ).wait_ready()
    for name in ("by_file", "by_module", "by_entry_point"):
        client = await clients.stock(f"http://127.0.0.1:{port}")
        client.emit(f"open-{name}")
        await client.expect("opened", name)


async def test_clashing_entry_events_are_refused(one_line, tmp_path):
    line = await one_line("up", "--game", write_game(tmp_path, "rival", entry="crearSala"))
    assert all(word in line for word in ("crearSala", "rival", "pica"))


async def test_a_game_that_cannot_be_loaded_is_named(one_line, tmp_path):
    (tmp_path / "empty.py").touch()
    (tmp_path / "broken.py").write_text("def (")
    for game in ("no_such_module", tmp_path / "missing.py", tmp_path / "empty.py", tmp_path / "broken.py"):
        assert str(game) in await one_line("up", "--game", game)
