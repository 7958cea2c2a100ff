"""How long a gateway lets the next batch fill, once it has sent one. An idle gateway sends at once.

A message costs several times what a command in it does.
"""

MIN_SECONDS = 0.0005
SECONDS_PER_RATE = 4e-6
"""For each command a second. At a low rate few commands would join the batch, so waiting buys nothing."""
MAX_SECONDS_FOR_RATE = 0.008
SHARE_OF_LATENCY = 0.35
"""If answers are slow anyway, because workers are busy or far away, a longer wait is not noticed."""
MAX_SECONDS_FOR_LATENCY = 0.02
SMOOTHING = 0.25


class Linger:
    def __init__(self, least_seconds: float) -> None:
        self.seconds = self._least_seconds = least_seconds
        self.commands = 0
        """Sent since the last update."""
        self.latency = 0.0
        """Of the latest answer."""
        self._smoothed = 0.0

    def update(self, elapsed: float) -> None:
        for_rate = min(SECONDS_PER_RATE * self.commands / elapsed, MAX_SECONDS_FOR_RATE)
        for_latency = min(SHARE_OF_LATENCY * self.latency, MAX_SECONDS_FOR_LATENCY)
        self._smoothed += SMOOTHING * (max(for_rate, for_latency) - self._smoothed)
        self.seconds = max(self._least_seconds, self._smoothed if self._smoothed >= MIN_SECONDS else 0)
        self.commands, self.latency = 0, 0.0
