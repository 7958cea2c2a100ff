"""Says once that a server is unreachable, and once that it is back."""

import structlog

from shared.errors import without_password
from shared.metrics import DEPENDENCY_UP

log = structlog.get_logger()


class Dependency:
    def __init__(self, name: str) -> None:
        self._name = name
        self._up: bool | None = None
        self._gauge = DEPENDENCY_UP.labels(name.lower())

    def found(self, url: str) -> None:
        if not self._up:
            self._up = True
            self._gauge.set(1)
            if url:
                log.info(f"connected to {self._name}", url=without_password(url))

    def lost(self, url: str, reason: object) -> None:
        if self._up is not False:
            self._up = False
            self._gauge.set(0)
            why = without_password(str(reason) or type(reason).__name__)
            log.warning(f"cannot reach {self._name}; will keep trying", url=without_password(url), reason=why)
