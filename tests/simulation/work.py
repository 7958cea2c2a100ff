"""Counts the work that the services do, in a simulation with no faults and with links of a steady delay."""

import asyncio
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random
from unittest.mock import patch

from tests.simulation import loop
from tests.simulation.network import Broker, Database
from tests.simulation.streams import End

SOURCE = tuple(f"{Path(__file__).parents[2] / package}/" for package in ("salas", "services", "shared"))
DELAY_SECONDS = 0.0002


class SteadyRandom(Random):
    def uniform(self, least, _most):
        return least + DELAY_SECONDS


@contextmanager
def counting():
    """A call is of one of Salas's own functions, and a wake-up is an instant at which a process runs one."""
    counts, awake, now = Counter(), set(), asyncio.get_running_loop().time

    def profile(frame, event, function):
        if event in ("call", "c_call") and frame.f_code.co_filename.startswith(SOURCE):
            if event == "call":
                counts["calls"] += 1
                awake.add((loop.PROCESS.get(), now()))
            elif function.__name__.endswith(("encode", "decode")):
                owner = type(function.__self__).__module__ if function.__self__ else ""
                counts["encodings"] += (function.__module__ or owner).startswith("msgspec")

    def count(owner, method, name):
        def counted(*arguments):
            counts[name] += 1
            return original(*arguments)

        original = getattr(owner, method)
        return patch.object(owner, method, counted)

    with (
        count(Broker, "publish", "messages"),
        count(End, "write", "messages"),
        count(Database, "round_trip", "round trips"),
    ):
        sys.setprofile(profile)
        try:
            yield counts
        finally:
            sys.setprofile(None)
    counts["wake-ups"] = len(awake)
