"""Running one of the scripts in driver/, and measuring CPU and memory between its marks."""

import asyncio
import json
import os

from bench.stacks import FOLDER, TOKEN, Stack, node
from bench.usage import Figures, Usage, counters, growth, redis_data_bytes, with_parts
from salas_cli.launcher import Process
from shared.errors import StartupError

OPENING_SECONDS = 120
POLL_SECONDS = 0.01
THREADS = max(2, (os.cpu_count() or 1) // 2)


class Driver:
    def __init__(self, stack: Stack, script: str, *, seconds: float, **options: float | str) -> None:
        self._stack = stack
        self._seconds = seconds
        where = {"urls": stack.urls, "deployments": stack.deployments, "token": TOKEN}
        argument = json.dumps({**where, "threads": THREADS, "seconds": seconds, **options})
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
        empty_redis = await redis_data_bytes(self._stack)
        await self.wait_for_mark("start")
        counted_before = await counters(self._stack)
        start, driver_start = Usage.of(self._stack.processes), Usage.of([self.process])
        await asyncio.sleep(max(0, self._seconds - 0.1))  # Polling would take CPU from what it measures.
        await self.wait_for_mark("end")
        end, driver_end = Usage.of(self._stack.processes), Usage.of([self.process])
        counted, full_redis = await counters(self._stack), await redis_data_bytes(self._stack)
        figures = await self.wait_for_mark("done")
        if figures["faults"]:
            print(*(line for line in self.process.log().splitlines() if line.startswith("first fault")))

        seconds = end.at - start.at
        figures["server_cores"] = sum(growth(start.cpu_seconds, end.cpu_seconds, seconds).values())
        figures["driver_cores"] = sum(
            growth(driver_start.cpu_seconds, driver_end.cpu_seconds, seconds).values()
        )
        if figures.get("moves_per_second"):
            # By rate, since usage is read a moment after the driver's marks.
            million_moves = figures["moves_per_second"] * seconds / 1e6
            figures |= with_parts(
                "cpu_us_per_move", growth(start.cpu_seconds, end.cpu_seconds, million_moves)
            )
            per_move = growth(counted_before, counted, million_moves * 1e6)
            figures |= {f"{name}_per_move": value for name, value in per_move.items()}
        if rooms and full_redis:
            figures["redis_kb_per_room"] = (full_redis - empty_redis) / rooms / 1000
        if rooms:
            per_room = growth(self.idle.resident_bytes, end.resident_bytes, rooms * 1000)
            figures["gateway_kb_per_connection"] = (
                sum(per_room[each.name] for each in self._stack.socket_servers) / 2
            )
            figures |= with_parts("kb_per_room", per_room)
        return figures
