"""Running one of the scripts in driver/, and measuring CPU and memory between its marks."""

import asyncio
import json

from bench.stacks import FOLDER, TOKEN, Stack, node
from bench.usage import Figures, Usage, growth, with_parts
from salas_cli.launcher import Process
from shared.errors import StartupError

OPENING_SECONDS = 120
POLL_SECONDS = 0.01


class Driver:
    def __init__(self, stack: Stack, script: str, *, seconds: float, **options: float) -> None:
        self._stack = stack
        self._seconds = seconds
        argument = json.dumps({"urls": stack.urls, "token": TOKEN, "seconds": seconds, **options})
        folder = stack.launcher.new_folder("driver")
        self.idle = Usage.of(stack.processes)
        self.process = stack.launcher.spawn(
            Process(folder.name, [node(), FOLDER / "driver" / f"{script}.js", argument], folder)
        )

    async def wait_for_mark(self, mark: str) -> Figures:
        give_up = asyncio.get_running_loop().time() + OPENING_SECONDS + self._seconds
        while True:
            running = self.process.running
            for line in self.process.log().split("\n")[:-1]:
                if line.startswith(f'{{"mark":"{mark}"'):
                    return dict(json.loads(line)["figures"])
            if not running or asyncio.get_running_loop().time() > give_up:
                raise StartupError(
                    f"the driver did not reach its {mark}: {self.process.log()[-1000:].strip()}"
                )
            await asyncio.sleep(POLL_SECONDS)

    async def measure(self, *, rooms: int = 0) -> Figures:
        """The driver's figures, and CPU for each move. Given `rooms` of two players, memory as well."""
        await self.wait_for_mark("start")
        start, driver_start = Usage.of(self._stack.processes), Usage.of([self.process])
        await asyncio.sleep(max(0, self._seconds - 0.1))  # Polling would take CPU from what it measures.
        await self.wait_for_mark("end")
        end, driver_end = Usage.of(self._stack.processes), Usage.of([self.process])
        figures = await self.wait_for_mark("done")
        if figures["faults"]:
            print(next(line for line in self.process.log().splitlines() if line.startswith("first fault")))

        seconds = end.at - start.at
        figures["server_cores"] = sum(growth(start.cpu_seconds, end.cpu_seconds, seconds).values())
        figures["driver_cores"] = sum(
            growth(driver_start.cpu_seconds, driver_end.cpu_seconds, seconds).values()
        )
        if figures.pop("moves", 0):
            # By rate, since usage is read a moment after the driver's marks.
            million_moves = figures["moves_per_second"] * seconds / 1e6
            figures |= with_parts(
                "cpu_us_per_move", growth(start.cpu_seconds, end.cpu_seconds, million_moves)
            )
        if rooms:
            per_room = growth(self.idle.resident_bytes, end.resident_bytes, rooms * 1000)
            figures["gateway_kb_per_connection"] = (
                sum(per_room[each.name] for each in self._stack.socket_servers) / 2
            )
            figures |= with_parts("kb_per_room", per_room)
        return figures
